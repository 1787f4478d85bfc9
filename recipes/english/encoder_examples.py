"""What the encoder learns from at each stage: Wikipedia's links, the corpora and made-up lists."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from recipes.english import variations
from recipes.english.concepts import linked_terms, marked_concepts, read_roles
from recipes.english.data import FOLDS, Data, page_fold
from recipes.english.editing import excerpt, joined
from recipes.english.renaming import Renamer, shortened
from recipes.english.tagging import FULLY_TAGGED, corrected, passages
from recipes.english.unseen import is_unseen
from rel_gerbil.document import Annotation, Document
from rel_gerbil.kb import KnowledgeBase
from rel_gerbil.sources.knowledge import Paragraph
from rel_gerbil.training.encoder.fitting import ExampleMaker
from rel_gerbil.training.encoder.windows import EncoderExample, Teaches
from rel_gerbil.training.wikipedia import as_document

# How often each corpus comes up in one pass over Wikipedia, and in the tuning that follows.
_REPEATS = {"written": 5, "aida": 5, "neel": 2, "gum": 2, "chat": 2}
_TUNING_REPEATS = {"written": 4, "aida": 3, "neel": 2, "gum": 1, "chat": 1}
_LISTS_PER_PARAGRAPH = 0.06
_TUNING_PARAGRAPHS = 0.06
_HEADLINE_CHARACTERS = 90


class EncoderExamples:
    """Draws the examples for each stage of the encoder's training."""

    def __init__(
        self, data: Data, kb: KnowledgeBase, tags: dict[str, tuple[Annotation, ...]]
    ) -> None:
        """`tags` are the teacher's names, by text."""
        self._kb, self._tags = kb, tags
        self._renamer = Renamer(data.gazetteer)
        self._roles = read_roles(data.folder / "wikipedia", kb)
        self._wikipedia: list[ExampleMaker] = []
        for page in data.pages:
            if not is_unseen(page):
                make = partial(self._paragraph, linked_terms(page), page_fold(page.id))
                for paragraph in page.paragraphs:
                    self._wikipedia += [partial(make, paragraph)] * (1 + (paragraph.text in tags))
        self._passages = [
            (name, fold, self._tagged(name, passage))
            for name in data.corpora
            for fold in range(FOLDS)
            for document in data.corpus_fold(name, fold)
            for passage in passages(document)
        ]
        short = (p for name, _, p in self._passages if name == "written" and "\n" not in p.text)
        self._headlines = [p for p in short if len(p.text) < _HEADLINE_CHARACTERS]

    def general(self, passes: float, seed: str) -> list[ExampleMaker]:
        """Links come only from Wikipedia here, so the corpora can still show how good they are."""
        examples = self._wikipedia + self._lists(len(self._wikipedia))
        for name, fold, passage in self._passages:
            examples += [partial(self._passage, name, fold, passage, False)] * _REPEATS[name]
        return _drawn(examples, passes, random.Random(seed))

    def tuning(self, passes: float, seed: str, left_out: int | None) -> list[ExampleMaker]:
        """The corpora with their entities too, but for one fold, among some of Wikipedia."""
        rng = random.Random(seed)
        examples = _drawn(self._wikipedia, _TUNING_PARAGRAPHS, rng)
        examples += self._lists(len(examples))
        for name, fold, passage in self._passages:
            make = partial(self._passage, name, fold, passage, True)
            examples += [make] * _TUNING_REPEATS[name] * (fold != left_out)
        return _drawn(examples, passes, rng)

    def _tagged(self, corpus: str, passage: Document) -> Document:
        """The passage with every name typed: by its own labels, and else by the teacher's."""
        if corpus in FULLY_TAGGED:
            return passage
        own = passage.annotations
        if corpus != "neel":
            own = tuple(replace(annotation, types=()) for annotation in own)
        typed = [annotation.span for annotation in own if annotation.types]
        added = [
            name
            for name in self._tags[passage.text]
            if not any(start < name.span[1] and name.span[0] < end for start, end in typed)
        ]
        return replace(passage, annotations=(*own, *added))

    def _paragraph(
        self, terms: frozenset[str], fold: int, paragraph: Paragraph, rng: random.Random
    ) -> EncoderExample:
        document, teaches = as_document([paragraph]), Teaches.ENTITIES | Teaches.CONCEPTS
        added = list(marked_concepts(document.text, terms, self._roles))
        if document.text in self._tags:
            added += corrected(document, self._tags[document.text])
            teaches |= Teaches.NAMES
        document = replace(document, annotations=(*document.annotations, *added))
        if rng.random() < 0.25:
            document = shortened(self._kb, document, rng)
        return EncoderExample(
            variations.varied(document, rng, variations.FOR_THE_ENCODER), teaches, fold
        )

    def _passage(
        self, corpus: str, fold: int, document: Document, with_entities: bool, rng: random.Random
    ) -> EncoderExample:
        teaches = Teaches.NAMES
        if with_entities:
            teaches |= Teaches.ENTITIES
        if corpus == "written":
            teaches |= Teaches.PRIVACY
        if corpus == "written" and rng.random() < 0.35:
            document = self._renamer.with_namesakes(document, rng)
        if rng.random() < (0.15 if with_entities else 0.4):
            document, teaches = self._renamer.renamed(document, rng), teaches & ~Teaches.ENTITIES
        if rng.random() < 0.03:
            document = self._renamer.with_pair(document, rng)
        if rng.random() < 0.08:
            document = joined([self._headline(rng), document], "\n")
        if corpus == "aida" and rng.random() < 0.5:
            document = variations.tokenised(document, rng)
        return EncoderExample(
            variations.varied(document, rng, variations.FOR_THE_ENCODER), teaches, fold
        )

    def _headline(self, rng: random.Random) -> Document:
        """A line without a full stop, which often ends in a name. It teaches only names."""
        line = rng.choice(self._headlines)
        ends = [annotation.span[1] for annotation in line.annotations]
        end = rng.choice(ends) if ends and rng.random() < 0.5 else len(line.text.rstrip(".?!"))
        line = excerpt(line, 0, end)
        return replace(line, annotations=tuple(replace(a, entities=()) for a in line.annotations))

    def _lists(self, paragraphs: int) -> list[ExampleMaker]:
        return [self._list] * int(_LISTS_PER_PARAGRAPH * paragraphs + 1)

    def _list(self, rng: random.Random) -> EncoderExample:
        parts = [self._renamer.listing(rng)]
        if rng.random() < 0.5:
            # A heading: a few words from the start of a text.
            line = self._headline(rng)
            parts.insert(
                0, excerpt(line, 0, len(" ".join(line.text.split(" ")[: rng.randint(1, 3)])))
            )
        document = variations.varied(joined(parts, "\n"), rng, {variations.recased: 0.1})
        return EncoderExample(document, Teaches.NAMES)


def _drawn(examples: Sequence[Callable], passes: float, rng: random.Random) -> list[ExampleMaker]:
    """So many passes over the examples, each in a new order."""
    count, drawn = max(int(passes * len(examples)), 1), list[ExampleMaker]()
    while len(drawn) < count:
        drawn += rng.sample(examples, min(len(examples), count - len(drawn)))
    return drawn
