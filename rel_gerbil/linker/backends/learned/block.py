"""A block of mentions with their candidates: all that the ranker's features are computed from."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rel_gerbil.kb import KnowledgeBase
from rel_gerbil.kb.arrays import distinct, ranges, run_sums
from rel_gerbil.kb.vectors import unit
from rel_gerbil.linker.backends import PADDING, Entity, Mentions, blocks
from rel_gerbil.linker.backends.learned.candidates import MOST_CANDIDATES, find_candidates
from rel_gerbil.linker.backends.learned.cues import definitions, with_region
from rel_gerbil.linker.context import Context
from rel_gerbil.linker.coreference import Coreference

_BLOCK_MENTIONS = 48
_CANDIDATE_COLUMNS = np.arange(MOST_CANDIDATES)
_BEFORE_AND_AFTER = np.array([[-1], [1]])
# In a candidate's fit: the power of its prior, and the weight of its cosine with the embedding.
_PRIOR_POWER, _COSINE_WEIGHT = 0.8, 8


class Segment(NamedTuple):
    """A run of one document's mentions."""

    document: Mentions
    coreference: Coreference
    positions: slice


class Name(NamedTuple):
    """A name of one segment, however often it is mentioned there."""

    segment: int
    text: str
    # The names that it may be short for, the nearest first.
    longer: list[str]
    # The span of the nearest of those or, if there is none, of its own first mention.
    nearest_span: tuple[int, int]
    # Titles such as "Troy, Ohio", if a region follows one of its mentions.
    with_region: list[str]
    # Whether the text gives it in brackets after a longer name.
    is_defined: bool


class Block:
    """Up to 48 mentions: a part of a long document, or several short documents.

    Arrays are indexed by mentions, by distinct `names`, by distinct `entities`, by `candidates`'
    pairs of a name and an entity, or by choices. A choice is one candidate of one mention.
    """

    def __init__(self, kb: KnowledgeBase, segments: list[Segment]) -> None:
        self.kb = kb
        self.spans = [s.document.spans[s.positions] for s in segments]
        self.texts = [s.document.text.text for s in segments]
        self.names, self.name_of = _distinct_names(segments)
        # Each of these is (names, names), and false across documents.
        self.same_name, self.antecedent, self.unrelated = _ties(self.names)

        longer = [name.with_region + name.longer for name in self.names]
        self.candidates = find_candidates(kb, [name.text for name in self.names], longer)
        self.entities, self.entity_of = distinct(self.candidates.entity)
        self.profiles = kb.profiles(self.entities, self.candidates.extra_titles)
        self.relatedness = self._relatedness()

        sizes = self.candidates.sizes
        self.counts = sizes[self.name_of]  # (mentions,): the number of choices.
        self.pair_of = ranges((sizes.cumsum() - sizes)[self.name_of], self.counts)  # (choices,)
        self.mention_of = np.arange(len(self.counts)).repeat(self.counts)  # (choices,)
        # (mentions, MOST_CANDIDATES): each mention's choices, and then -1.
        self.choices = np.full((len(self.counts), MOST_CANDIDATES), PADDING)
        self.choices[self.counts[:, None] > _CANDIDATE_COLUMNS] = np.arange(len(self.pair_of))

        self.added_title_words = self._added_title_words()
        self.context = Context(zip(self.texts, self.spans, strict=True), kb.words)
        # By mention: what the encoder says of it, and of its nearest longer name.
        embeddings, kinds = self._pooled(segments)
        self.embeddings, self.longer_embeddings = embeddings[::2], embeddings[1::2]
        self.kinds, self.longer_kinds = kinds[::2], kinds[1::2]

    def mentions(self) -> Iterator[tuple[str, int, int]]:
        """Each mention's document text, start and end."""
        for text, spans in zip(self.texts, self.spans, strict=True):
            yield from ((text, start, end) for start, end in spans)

    def documents(self) -> list[slice]:
        """The mentions of each segment."""
        runs, start = [], 0
        for spans in self.spans:
            runs.append(slice(start, start := start + len(spans)))
        return runs

    def entities_at(self, indices: np.ndarray) -> list[list[Entity]]:
        """The entities at a table of indices into `entities`, in which -1 is padding."""
        titles = self.candidates.extra_titles
        numbers: list[Entity] = [*(titles.get(e, e) for e in self.entities.tolist()), PADDING]
        return [[numbers[index] for index in row] for row in indices.tolist()]

    @cached_property
    def vectors(self) -> np.ndarray:
        """(pairs, dimensions): each candidate's entity vector."""
        return self.profiles.vectors.take(self.entity_of, axis=0)

    @cached_property
    def coreferent(self) -> np.ndarray:
        """(names, mentions): 1 where a mention has the name, or a longer or shorter form of it."""
        is_tied = self.same_name | self.antecedent | self.antecedent.T
        return is_tied.take(self.name_of, axis=1).astype(np.float32)

    @cached_property
    def name_embeddings(self) -> np.ndarray:
        """(names, dimensions): the mean direction of the embeddings of coreferent mentions."""
        return unit(np.einsum("nm,md->nd", self.coreferent, self.embeddings))

    @cached_property
    def fit(self) -> np.ndarray:
        """(pairs,): a first guess from the prior and the embedding. It sums to 1 for each name.

        It stands in for the ranker's answer where one name is evidence for another.
        """
        name = self.candidates.name
        cosines = np.einsum("pd,pd->p", self.vectors, self.name_embeddings.take(name, axis=0))
        weights = self.candidates.prior**_PRIOR_POWER * np.exp(_COSINE_WEIGHT * cosines)
        return weights / run_sums(weights, self.candidates.sizes)[name]

    @cached_property
    def expected_vectors(self) -> np.ndarray:
        """(names, dimensions): the candidates' vectors, weighed by their fit."""
        return run_sums(self.vectors * self.fit[:, None], self.candidates.sizes)

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """Both (2, mentions): the names before and after each mention, and which are unrelated."""
        last = len(self.name_of) - 1
        # A mention at the block's edge is its own neighbour, and so not an unrelated one.
        names = self.name_of[(np.arange(last + 1) + _BEFORE_AND_AFTER).clip(0, last)]
        return names, self.unrelated[self.name_of, names]

    def _relatedness(self) -> np.ndarray:
        """(entities, entities). A lone mention has nothing to be related to."""
        if all(len(spans) == 1 for spans in self.spans):
            return np.zeros((len(self.entities),) * 2, np.float32)
        return self.kb.relatedness(self.entities)

    def _added_title_words(self) -> np.ndarray:
        """(NAME_WORDS, choices): the words of the entity's title that the name lacks, or -1."""
        # The axis of words goes first, since NumPy reduces a short last axis slowly.
        of_names = np.array([self.kb.words.padded(name.text) for name in self.names]).T
        of_names = of_names.take(self.name_of[self.mention_of], axis=1)
        of_titles = self.profiles.title_words.T.take(self.entity_of[self.pair_of], axis=1)
        return np.where((of_titles == of_names[:, None]).any(axis=0), -1, of_titles)

    def _pooled(self, segments: list[Segment]) -> tuple[np.ndarray, np.ndarray]:
        """Embeddings and `Encoding.kinds`. A mention's row is followed by its longer name's."""
        pooled, name_of = [], self.name_of.tolist()
        for segment, spans, run in zip(segments, self.spans, self.documents(), strict=True):
            nearest = [self.names[name].nearest_span for name in name_of[run]]
            both = np.array([*zip(spans, nearest, strict=True)]).reshape(-1, 2)
            pooled.append(segment.document.text.encoding.pooled(both))
        vectors, kinds = map(np.concatenate, zip(*pooled, strict=True))
        return unit(vectors), kinds


def blocks_of(kb: KnowledgeBase, documents: Sequence[Mentions]) -> Iterator[Block]:
    """Blocks that hold all the documents' mentions, in order."""
    segments: list[Segment] = []
    size = 0
    for document in documents:
        coreference = Coreference(document.names, definitions=definitions(document))
        for positions in blocks(len(document.spans), _BLOCK_MENTIONS):
            if size + positions.stop - positions.start > _BLOCK_MENTIONS:
                yield Block(kb, segments)
                segments, size = [], 0
            segments.append(Segment(document, coreference, positions))
            size += positions.stop - positions.start
    if segments:
        yield Block(kb, segments)


def _distinct_names(segments: list[Segment]) -> tuple[list[Name], np.ndarray]:
    """The names, and each mention's index among them."""
    names: list[Name] = []
    name_of = []
    for number, (document, coreference, positions) in enumerate(segments):
        indices: dict[str, int] = {}
        for position in range(positions.start, positions.stop):
            text = document.names[position]
            if text not in indices:
                indices[text] = len(names)
                antecedents = coreference.antecedents(position)
                longer = [document.names[other] for other in antecedents]
                nearest = document.spans[antecedents[0] if antecedents else position]
                names.append(
                    Name(number, text, longer, nearest, [], text in coreference.definitions)
                )
            if not (name := names[indices[text]]).with_region:
                name.with_region.extend(with_region(document, position))
            name_of.append(indices[text])
    return names, np.array(name_of)


def _ties(names: list[Name]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which names are the same but for case, which column is short for which row, and the rest.

    Forms of one name share their candidates, which says nothing about which of them is meant. So
    only the rest, the unrelated names, can support each other's candidates.
    """
    indices = {(name.segment, name.text): index for index, name in enumerate(names)}
    antecedent = np.zeros((len(names), len(names)), bool)
    lowered: dict[tuple[int, str], int] = {}
    groups = []
    for index, name in enumerate(names):
        groups.append((name.segment, lowered.setdefault((name.segment, name.text.lower()), index)))
        for longer in name.longer:
            if (name.segment, longer) in indices:
                antecedent[index, indices[name.segment, longer]] = True
    segments, spelled = np.array(groups).T
    same = spelled[:, None] == spelled
    return same, antecedent, (segments[:, None] == segments) & ~(same | antecedent | antecedent.T)
