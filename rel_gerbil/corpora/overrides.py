"""Turns labelled documents into a table of overrides, which teaches a linker their names.

A name that always means one entity gets one row. Of a name with several, the commonest entity gets
a row without context, and each other one a row with words that only its texts contain.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rel_gerbil.corpora.checks import is_whole_words
from rel_gerbil.document import Annotation, Document
from rel_gerbil.entities import entity_iri, qid_of, title_of
from rel_gerbil.kb.stop_words import STOP_WORDS
from rel_gerbil.wording import counted

# A context word has three letters or more.
_WORD = re.compile(r"\b[^\W\d_]{3,}\b")
# Context words are looked for this many characters to each side of a mention.
_CONTEXT_CHARACTERS = 1000
# One word would fit few new texts, and many would fit the texts about other entities too.
_WORDS_PER_TEXT = 3


class OverrideRow(NamedTuple):
    """A row of the table. `context` holds words between "|", or nothing if the row always holds."""

    name: str
    entity: str
    context: str = ""


@dataclass
class _Sense:
    """One entity of a name. `offsets` has its first mention's start by the document's index."""

    entity: str
    mentions: int = 0
    offsets: dict[int, int] = field(default_factory=dict)


def overrides_from(
    documents: Sequence[Document], *, report: Callable[[str], object]
) -> list[OverrideRow]:
    """The rows, in the order of their names. Whatever a table cannot express goes to `report`."""
    contexts = _Contexts(documents)
    rows = []
    for name, senses in sorted(_senses_by_name(documents, report).items()):
        commonest, *others = sorted(senses, key=lambda sense: -sense.mentions)
        rows.append(OverrideRow(name, commonest.entity))
        for sense in others:
            words, unmatched = contexts.distinguishing_words(name, sense, senses)
            if words:
                rows.append(OverrideRow(name, sense.entity, "|".join(words)))
            if unmatched:
                report(
                    f"{name!r:.80} means {sense.entity} in {unmatched:,} texts that no word tells "
                    "from those where it means something else, so the table does not cover them."
                )
    return rows


def _senses_by_name(
    documents: Sequence[Document], report: Callable[[str], object]
) -> dict[str, list[_Sense]]:
    senses: dict[str, list[_Sense]] = defaultdict(list)
    by_iri: dict[tuple[str, str], _Sense] = {}
    left_out = 0
    for index, document in enumerate(documents):
        for annotation in document.annotations:
            if not (name := _name(document, annotation)):
                left_out += 1
                continue
            # Mentions that share any IRI are of one entity.
            keys = [(name, iri) for iri in _comparable_iris(annotation)]
            sense = next((by_iri[key] for key in keys if key in by_iri), None)
            if sense is None:
                senses[name].append(sense := _Sense(_entity_cell(annotation)))
            by_iri.update(dict.fromkeys(keys, sense))
            sense.mentions += 1
            sense.offsets.setdefault(index, annotation.span[0])
    if left_out:
        report(f"Left out {counted(left_out, 'mention')} without a link, or within a word.")
    return senses


def _name(document: Document, annotation: Annotation) -> str | None:
    """The mention's words, if an override could match them and it has a link or is NIL."""
    if annotation.start is None or not annotation.entities:
        return None
    mention = document.text[annotation.start : annotation.end]
    start = annotation.start + len(mention) - len(mention.lstrip())
    is_matchable = is_whole_words(document.text, start, start + len(mention.strip()))
    return " ".join(mention.split()) if is_matchable else None


def _comparable_iris(annotation: Annotation) -> list[str]:
    return ["NIL"] if annotation.is_nil else [entity_iri(iri) for iri in annotation.entities]


def _entity_cell(annotation: Annotation) -> str:
    """The preferred IRI, shortened to its title or QID where that is read as the same entity."""
    if annotation.is_nil:
        return "NIL"
    iri = entity_iri(annotation.entities[0])
    short = qid_of(iri) or title_of(iri)
    return short if short and short.strip() and entity_iri(short) == iri else iri


class _Contexts:
    """Chooses context words from a corpus's texts."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._texts = [document.text for document in documents]
        # The indices of the texts that contain each word, in lower case.
        self._texts_with: dict[str, set[int]] = defaultdict(set)
        for index, text in enumerate(self._texts):
            for word in _words(text):
                self._texts_with[word].add(index)

    def distinguishing_words(
        self, name: str, sense: _Sense, senses: Iterable[_Sense]
    ) -> tuple[list[str], int]:
        """Words that only this sense's texts contain, and how many of its texts have none."""
        other_texts = {index for other in senses if other is not sense for index in other.offsets}
        excluded = STOP_WORDS | _words(name)
        candidates = {
            index: {
                word: found
                for word, found in self._nearby_words(index, offset).items()
                if word not in excluded and self._texts_with[word].isdisjoint(other_texts)
            }
            for index, offset in sense.offsets.items()
            if index not in other_texts
        }
        text_counts = Counter(word for words in candidates.values() for word in words)
        title_words = _words(sense.entity)

        def rank(word: str) -> tuple[bool, float]:
            """A good word is in many of the sense's texts, and in few other texts of the corpus."""
            share = text_counts[word] / len(self._texts_with[word])
            return word not in title_words, -text_counts[word] * share

        chosen: dict[str, str] = {}
        for words in candidates.values():
            if chosen.keys().isdisjoint(words):
                ranked = sorted(words, key=rank)  # Among equals, nearer words stay first.
                chosen |= {word: words[word] for word in ranked[:_WORDS_PER_TEXT]}
        return list(chosen.values()), len(sense.offsets) - sum(map(bool, candidates.values()))

    def _nearby_words(self, index: int, offset: int) -> dict[str, str]:
        """The words around a mention as written, by their lower case, the nearest first."""
        text = self._texts[index]
        start, end = max(0, offset - _CONTEXT_CHARACTERS), offset + _CONTEXT_CHARACTERS
        matches = sorted(_WORD.finditer(text, start, end), key=lambda m: abs(m.start() - offset))
        # The window's end may cut a word.
        return {match[0].lower(): match[0] for match in matches if match.end() != end}


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}
