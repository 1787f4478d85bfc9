"""The documents that the ranker and the disambiguators learn from, each with its knowledge base."""

import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recipes.english import variations
from recipes.english.data import Data, page_fold
from recipes.english.editing import excerpt
from recipes.english.pages import LinkedPage
from recipes.english.renaming import Renamer, shortened
from recipes.english.unseen import is_unseen
from rel_gerbil.document import Document
from rel_gerbil.iteration import batched
from rel_gerbil.kb import KnowledgeBase
from rel_gerbil.kb.held_out import Contribution, HeldOutKB
from rel_gerbil.kb.stored import CountsKB
from rel_gerbil.linker.encoder import IS_PRIVATE, Encoder
from rel_gerbil.sources.steps import StepFolders
from rel_gerbil.training.labels import LabelledMentions, label, named_titles
from rel_gerbil.training.wikipedia import (
    PARAGRAPHS_PER_DOCUMENT,
    as_document,
    training_view,
    with_later_mentions,
)

# The sources besides the corpora: pages that the encoder has seen, and those that it has not.
SEEN, UNSEEN = "wikipedia", "unseen"
# So many of a page's sentences also stand alone.
_SENTENCES = 4
_SENTENCE = re.compile(r"\S.*?(?:(?<=[a-z)]{2})[.?!](?= [A-Z])|$)")
_LONGEST_SENTENCE = 220
_NAMESAKES_SHARE = 0.25
# The log odds from which a wording shows a private person. On the dev set, nine in ten mentions of
# public people are under it.
_PRIVATE_ABOVE = -0.5
_DOCUMENTS_PER_VIEW = 4
_VALIDATION_SHARE = 0.08


class Example(NamedTuple):
    """Some documents, with the knowledge base as it would be without them."""

    source: str
    documents: list[LabelledMentions]
    kb: KnowledgeBase

    @property
    def trusts_nil(self) -> bool:
        """Only the written texts mark a name NIL because it has no article."""
        return self.source == "written"


class FoldExamples:
    """Labels the documents of one fold."""

    def __init__(
        self, data: Data, fold: int, kb: KnowledgeBase, encoder: Encoder, seed: int
    ) -> None:
        """`kb` and `encoder` are those that were made without this fold."""
        self._data, self._fold, self._kb, self._encoder = data, fold, kb, encoder
        self._renamer = Renamer(data.gazetteer)
        self._rng = random.Random(f"{seed} {fold}")
        documents = (d for name in data.corpora for d in data.corpus_fold(name, fold))
        self._of_corpora = Contribution(kb, map(named_titles, documents), corpus=True)

    def pages(self, source: str, share: float, *, validation: bool = False) -> Iterator[Example]:
        """That share of the fold's pages."""
        pages = [p for p in self._data.pages if page_fold(p.id) == self._fold and p.paragraphs]
        pages = [page for page in pages if is_unseen(page) == (source == UNSEEN)]
        pages = [
            page for page in pages if (source == UNSEEN and _is_validation(page.id)) == validation
        ]
        for page in self._rng.sample(pages, min(int(share * len(pages)) + 1, len(pages))):
            counted = [named_titles(as_document(page.paragraphs))]
            documents = [self._varied(document) for document in self._page_documents(page)]
            labelled = [
                with_later_mentions(d, self._kb) for d in label(documents, self._kb, self._encoder)
            ]
            contribution = Contribution(self._kb, counted, corpus=False)
            yield Example(source, labelled, self._view(contribution, labelled, plain=validation))

    def corpus(self, name: str, *, validation: bool = False) -> Iterator[Example]:
        """The fold's part of a corpus, in a new variation each time."""
        documents = [d for d in self._data.corpus_fold(name, self._fold) if d.annotations]
        documents = [
            document for document in documents if _is_validation(document.id) == validation
        ]
        for batch in batched(self._rng.sample(documents, len(documents)), _DOCUMENTS_PER_VIEW):
            if not validation:
                batch = [self._varied_corpus_document(name, document) for document in batch]
            labelled = label(batch, self._kb, self._encoder)
            yield Example(name, labelled, self._view(self._of_corpora, labelled, plain=validation))

    def _page_documents(self, page: LinkedPage) -> Iterator[Document]:
        for paragraphs in batched(page.paragraphs, 1 if page.is_news else PARAGRAPHS_PER_DOCUMENT):
            document = as_document(paragraphs)
            yield shortened(self._kb, document, self._rng) if self._rng.random() < 0.2 else document
        # Sentences alone too, where little but the other names can help.
        sentences = [
            excerpt(as_document([paragraph]), *match.span())
            for paragraph in page.paragraphs[1:]
            for match in _SENTENCE.finditer(paragraph.text)
            if len(match[0]) < _LONGEST_SENTENCE
            and sum(
                match.start() <= a < match.end() and paragraph.text[a].isupper()
                for a, *_ in paragraph.links
            )
            > 1
        ]
        for sentence in self._rng.sample(sentences, min(_SENTENCES, len(sentences))):
            yield shortened(self._kb, sentence, self._rng)

    def _varied(self, document: Document) -> Document:
        return variations.varied(document, self._rng, variations.FOR_THE_RANKER)

    def _varied_corpus_document(self, corpus: str, document: Document) -> Document:
        if corpus == "written" and self._rng.random() < _NAMESAKES_SHARE:
            document = self._with_namesakes(document)
        if corpus == "aida" and self._rng.random() < 0.5:
            document = variations.tokenised(document, self._rng)
        return self._varied(document)

    def _with_namesakes(self, document: Document) -> Document:
        """With its private people named after famous ones.

        Where no mention's wording shows a private person, such a name is far more often its famous
        bearer's than a namesake's, and is labelled so.
        """
        document = self._renamer.with_namesakes(document, self._rng)
        bearers = self._renamer.famous_bearers
        people = [m for m in document.annotations if m.entities and m.entities[0] in bearers]
        if not people:
            return document
        (encoding,) = self._encoder.encode([document.text])
        log_odds = encoding.kinds(np.array([person.span for person in people]))[:, IS_PRIVATE]
        shown = {p.entities for p, x in zip(people, log_odds, strict=True) if x > _PRIVATE_ABOVE}
        mentions = (
            replace(mention, entities=(bearers[mention.entities[0]],))
            if mention in people and mention.entities not in shown
            else mention
            for mention in document.annotations
        )
        return replace(document, annotations=tuple(mentions))

    def _view(
        self, contribution: Contribution, documents: list[LabelledMentions], *, plain: bool
    ) -> HeldOutKB:
        return (
            HeldOutKB(contribution) if plain else training_view(contribution, documents, self._rng)
        )


def fold_examples(data: Data, fold: int, folders: StepFolders, seed: int) -> FoldExamples:
    """A fold's examples, from the outputs of earlier steps."""
    kb = CountsKB(folders.inputs["knowledge"] / str(fold))
    return FoldExamples(data, fold, kb, Encoder(folders.inputs[f"encoder-{fold}"]), seed)


def _is_validation(identifier: str) -> bool:
    """Whether a document is kept out of these models' training, to calibrate them."""
    return zlib.crc32(f"validation {identifier}".encode()) % 1000 < 1000 * _VALIDATION_SHARE
