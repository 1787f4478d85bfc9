"""Our own mention detector: the encoder's tags, weighed against the names that the pack knows."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate

import numpy as np

from rel_gerbil.document import Annotation
from rel_gerbil.errors import ConfigError
from rel_gerbil.interruption import stop_if_abandoned
from rel_gerbil.iteration import batched
from rel_gerbil.kb import KnowledgeBase
from rel_gerbil.kb.names import Kind
from rel_gerbil.linker.detectors.lattice import WordSpan, clusters, plausible_spans
from rel_gerbil.linker.detectors.words import Words
from rel_gerbil.linker.encoder import TYPES
from rel_gerbil.linker.pieces import LETTER
from rel_gerbil.linker.spellings import spellings
from rel_gerbil.linker.text import InputText, Span
from rel_gerbil.pack import Pack

_JOINT = re.compile(r" ?, | (?:(?:at|of|in|for|on) )?(?:the )?")
# Below one half, since the ranker can still turn a doubtful mention down.
_THRESHOLD = 0.35
# What a known name adds to a span's log odds: for each of several words, and as a hashtag.
# One known word says little, since most words are some name too.
_KNOWN_PHRASE, _KNOWN_HASHTAG = 0.5, 3.0
# Given spans may be long and overlap, so they are typed a few at a time.
_TYPED_TOGETHER = 64


class Tagger:
    """Finds mentions in the encoder's tags."""

    needs_encoding = True

    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb = kb

    def detect(self, text: InputText) -> list[Annotation]:
        return self._detect(text, lambda start, end: True)

    def around(self, text: InputText, spans: Iterable[Span]) -> list[Annotation]:
        """Given spans, typed if they are names, among the text's other mentions, in order."""
        given = sorted(set(spans))
        starts = [start for start, _ in given]
        reaches = [0, *accumulate((end for _, end in given), max)]
        others = self._detect(text, lambda start, end: reaches[bisect_left(starts, end)] <= start)
        return sorted([*typed(text, given), *others], key=lambda mention: mention.span)

    def _detect(self, text: InputText, is_wanted: Callable[[int, int], bool]) -> list[Annotation]:
        """The mentions whose offsets are wanted."""
        words = Words(text)
        tags, types = (
            array[words.first_pieces] for array in (text.encoding.tags, text.encoding.types)
        )
        if words.in_addresses:
            tags[words.in_addresses] = 1, 0, 0
        groups = [
            cluster
            for cluster in clusters(plausible_spans(tags, words.barriers))
            if any(is_wanted(*words.offsets(span)) for span in cluster)
        ]
        gains = self._gains(text, [words.offsets(span) for group in groups for span in group])
        mentions = []
        for group in groups:
            stop_if_abandoned()
            favoured = [
                WordSpan(span.first, span.end, span.log_odds + gains.get(words.offsets(span), 0))
                for span in group
            ]
            for span, probability in words.best_spans(favoured, _THRESHOLD):
                if is_wanted(*(offsets := words.offsets(span))):
                    kind = TYPES[types[span.first : span.end].sum(axis=0).argmax()]
                    mentions.append(
                        Annotation(*offsets, types=(kind,), mention_confidence=probability)
                    )
        return self._joined(text, mentions)

    def _gains(self, text: InputText, spans: list[Span]) -> dict[Span, float]:
        """What each span that is a proper name in the pack gains in log odds."""
        offers = []
        for start, end in spans:
            name = text.name(start, end)
            if " " in name:
                offers.append(((start, end), name, _KNOWN_PHRASE * min(name.count(" ") + 1, 4)))
            elif text.text[start - 1 : start] == "#":
                offers.append(((start, end), name, _KNOWN_HASHTAG))
        if not offers:
            return {}
        rows = self._kb.lookup([name for _, name, _ in offers])
        evidence = (rows.weight + 2 * (rows.kind & Kind.DICTIONARY > 0)) * (
            rows.kind & Kind.LOWER == 0
        )
        attested = (np.bincount(rows.query, evidence, len(offers)) >= 2).tolist()
        return {
            span: gain
            for (span, name, gain), is_attested in zip(offers, attested, strict=True)
            if (is_attested and _is_spelled_by_key(name)) or self._is_other_title(name)
        }

    def _joined(self, text: InputText, mentions: list[Annotation]) -> list[Annotation]:
        """Two mentions are one if they spell a title, as "Madison, Wisconsin" does."""
        joined = mentions[:1]
        for mention in mentions[1:]:
            (first, gap), (start, end) = joined[-1].span, mention.span
            joint = _JOINT.fullmatch(text.text, gap, start)
            if joint and self._is_title(text.name(first, end), redirects="," not in joint[0]):
                joined[-1] = replace(joined[-1], end=end)
            else:
                joined.append(mention)
        return joined

    def _is_title(self, name: str, *, redirects: bool) -> bool:
        kinds = self._kb.lookup([name]).kind & (Kind.TITLE | Kind.REDIRECT * redirects)
        return kinds.any() or self._is_other_title(name)

    def _is_other_title(self, name: str) -> bool:
        return name.lower() in self._kb.other_titles and spellings(name).title == name


def _is_spelled_by_key(name: str) -> bool:
    """Keys have no punctuation, so a key is no evidence for a span that has some at an edge."""
    ends_well = name[-1].isalnum() or "." in name[:-1]
    return name[0].isalnum() and ends_well and LETTER.search(name) is not None


def typed(text: InputText, spans: list[Span], *, only_names: bool = True) -> Iterator[Annotation]:
    """The spans with their likeliest types. With `only_names`, a span that is no name has none."""
    for batch in batched(spans, _TYPED_TOGETHER):
        probabilities = text.encoding.kinds(np.array(batch)).tolist()
        for span, (*of_types, of_name, _) in zip(batch, probabilities, strict=True):
            types = (
                (TYPES[of_types.index(max(of_types))],)
                if of_name > _THRESHOLD or not only_names
                else ()
            )
            yield Annotation(*span, types=types)


def load(model: str, pack: Pack) -> Tagger:
    """The detector for `tagger`."""
    if model:
        raise ConfigError("The tagger is part of the pack and takes no model. Write just 'tagger'.")
    return Tagger(pack.kb)
