"""The ranker's features. Each is a function of a `Block`, and is known by its name.

A pack's manifest lists the features that its ranker was trained with, and only those are computed.
To add a feature, write its function here and train a ranker. To change one, give it a new name, so
that stored rankers keep the one that they know.

Products use `np.einsum`, since `@` hands even small ones to a pool of spinning BLAS threads.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rel_gerbil.kb import Trait
from rel_gerbil.kb.arrays import run_sums
from rel_gerbil.kb.names import spelling_hash, unsuffixed
from rel_gerbil.kb.stop_words import STOP_WORDS
from rel_gerbil.kb.vectors import unit
from rel_gerbil.linker.backends.learned.block import Block
from rel_gerbil.linker.backends.learned.candidates import COUNTS, FLAGS, NameEvidence, Route
from rel_gerbil.linker.backends.learned.coherence import expected_relatedness, link_support, spread
from rel_gerbil.linker.backends.learned.cues import addressed_as
from rel_gerbil.linker.encoder import IS_PRIVATE

Feature = Callable[[Block], np.ndarray]
CANDIDATE_FEATURES: dict[str, Feature] = {}
MENTION_FEATURES: dict[str, Feature] = {}
CONTEXT_VECTORS: dict[str, Feature] = {}
# Only stored rankers take these.
_SUPERSEDED = {"embedding_of_longer_name", "other_entities", "support_by_prior"}


def candidate_feature(feature: Feature) -> Feature:
    """Register a function that gives (choices, width): numbers for each mention's candidates."""
    return CANDIDATE_FEATURES.setdefault(feature.__name__, feature)


def mention_feature(feature: Feature) -> Feature:
    """Register a function that gives (mentions, width)."""
    return MENTION_FEATURES.setdefault(feature.__name__, feature)


def context_vector(feature: Feature) -> Feature:
    """Register a function that gives (mentions, dimensions), to compare with entities' vectors."""
    return CONTEXT_VECTORS.setdefault(feature.__name__, feature)


def is_feature(name: str) -> bool:
    """Whether this release can compute the feature of that name."""
    return name in CANDIDATE_FEATURES or name in MENTION_FEATURES or name in CONTEXT_VECTORS


def all_features() -> list[str]:
    """The names of the features that a new ranker is trained with."""
    names = *CANDIDATE_FEATURES, *MENTION_FEATURES, *CONTEXT_VECTORS
    return [name for name in names if name not in _SUPERSEDED]


class RankerInputs(NamedTuple):
    """The arrays that the ranker's model takes for one block."""

    features: np.ndarray  # (choices, candidate features)
    vectors: np.ndarray  # (choices, dimensions)
    mention_of: np.ndarray  # (choices,)
    choices: np.ndarray  # (mentions, 30): each mention's choices, and then -1.
    mention_features: np.ndarray  # (mentions, mention features)
    contexts: np.ndarray  # (mentions, context vectors, dimensions)


def ranker_inputs(block: Block, names: Sequence[str]) -> RankerInputs:
    """The named features of a block, in that order."""

    def computed(features: dict[str, Feature]) -> np.ndarray:
        parts = [features[name](block) for name in names if name in features]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    vectors = block.vectors.take(block.pair_of, axis=0)
    contexts = computed(CONTEXT_VECTORS).reshape(len(block.counts), -1, vectors.shape[1])
    return RankerInputs(
        computed(CANDIDATE_FEATURES),
        vectors,
        block.mention_of,
        block.choices,
        computed(MENTION_FEATURES),
        unit(contexts),
    )


# What the name index says of a candidate. The divisors bring each feature to a range near 1.


@candidate_feature
def link_counts(block: Block) -> np.ndarray:
    """How often the name was linked to the entity, on each route."""
    counts = block.candidates.evidence[block.pair_of, :, COUNTS]
    return np.log1p(counts.reshape(-1, len(Route) * NameEvidence.TITLE)) / 3


@candidate_feature
def name_kinds(block: Block) -> np.ndarray:
    """Whether the name is the entity's title, a redirect, an alias and so on, on each route."""
    flags = block.candidates.evidence[block.pair_of, :, FLAGS]
    return flags.reshape(-1, len(Route) * (len(NameEvidence) - NameEvidence.TITLE))


@candidate_feature
def shares(block: Block) -> np.ndarray:
    """The entity's shares of the name's links and of its candidates' popularity, and their logs."""
    values = block.candidates.shares[block.pair_of]
    return np.concatenate((values, np.log(values + 1e-3) / 4 + 1), axis=1)


@candidate_feature
def popularity(block: Block) -> np.ndarray:
    """How many pages link to the entity."""
    return np.log1p(block.candidates.popularity[block.pair_of, None]) / 4


_TRAITS = np.array([Trait.PERSON, Trait.DESCRIBED, Trait.CONCEPT], np.uint8)


@candidate_feature
def traits(block: Block) -> np.ndarray:
    """Whether the entity is a person, has a description, and is a common noun."""
    return block.candidates.traits[block.pair_of, None] & _TRAITS > 0


@candidate_feature
def is_title_only(block: Block) -> np.ndarray:
    """Whether nothing but the article's title is known."""
    return block.candidates.entity[block.pair_of, None] >= len(block.kb)


@candidate_feature
def has_own_vector(block: Block) -> np.ndarray:
    """Whether the entity's vector is its own, and no guess from its title and topic."""
    return block.profiles.is_known[block.entity_of[block.pair_of], None]


@candidate_feature
def prior(block: Block) -> np.ndarray:
    """The rough prior by which the candidates were chosen, and its logarithm."""
    values = block.candidates.prior[block.pair_of]
    return np.array((values, np.log(values) / 4 + 1)).T


@candidate_feature
def is_spelled_as_title(block: Block) -> np.ndarray:
    """Whether the name is the title in every letter and mark, but for its qualifier."""
    of_names = np.array([spelling_hash(name.text) for name in block.names])
    is_same = block.profiles.spellings[block.entity_of] == of_names[block.candidates.name]
    return is_same[block.pair_of, None]


# What the rest of the text says of a candidate.


@candidate_feature
def gender(block: Block) -> np.ndarray:
    """Whether the entity is a woman or a man, and fits or belies a title such as "Mrs"."""
    addressed = np.array([addressed_as(text, start) for text, start, _ in block.mentions()])
    addressed = addressed[block.mention_of]
    actual = block.candidates.traits[block.pair_of] & (Trait.FEMALE | Trait.MALE)
    is_addressed = addressed > 0
    fits, belies = is_addressed & (actual == addressed), is_addressed & (actual & ~addressed > 0)
    return np.array((actual == Trait.FEMALE, actual == Trait.MALE, is_addressed, fits, belies)).T


@candidate_feature
def fit_under_other_names(block: Block) -> np.ndarray:
    """The entity's best fit under the name's longer forms, its shorter ones, and other names."""
    name = block.candidates.name
    fits = np.zeros((len(block.names), len(block.entities)), np.float32)
    fits[name, block.entity_of] = block.fit
    ties = block.antecedent, block.antecedent.T, block.unrelated
    best = [spread(fits, block.entity_of, name, tied).max(axis=0) for tied in ties]
    return np.array(best).T[block.pair_of]


@candidate_feature
def title_words_in_text(block: Block) -> np.ndarray:
    """Of the words that the title adds to the name, those that the document has."""
    context, words = block.context, block.added_title_words
    # A document is told by the position of its first word. One without words gets a key of none.
    documents = np.where(context.first < context.last, context.first, -1)
    starts = np.zeros(len(context.numbers), int)
    starts[documents] = documents
    keys = np.sort(np.maximum.accumulate(starts[:-1]) << 32 | context.numbers[:-1])
    sought = documents[block.mention_of] << 32 | words
    return _word_overlap(words, keys.searchsorted(sought, "right") > keys.searchsorted(sought))


@candidate_feature
def title_words_nearby(block: Block) -> np.ndarray:
    """Of the words that the title adds to the name, those within four words of the mention."""
    nearby = block.context.numbers[block.context.window(4).T].take(block.mention_of, axis=1)
    words = block.added_title_words
    return _word_overlap(words, (words == nearby[:, None]).any(axis=0))


def _word_overlap(words: np.ndarray, is_found: np.ndarray) -> np.ndarray:
    """From (NAME_WORDS, choices): the share of the words found, how many were, and were not."""
    is_word = words >= 0
    total = is_word.sum(axis=0, dtype=np.float32)
    found = (is_word & is_found).sum(axis=0, dtype=np.float32)
    return np.array((found / np.maximum(total, 1), found / 2, (total - found) / 3)).T


@candidate_feature
def support_by_prior(block: Block) -> np.ndarray:
    """Link relatedness to the other names' candidates, each weighed by its prior."""
    return _support(block, block.candidates.prior)


@candidate_feature
def support_by_fit(block: Block) -> np.ndarray:
    """Link relatedness to the other names' candidates, each weighed by its fit."""
    return _support(block, block.fit)


@candidate_feature
def support_by_any_sense(block: Block) -> np.ndarray:
    """The same with flattened priors, since two ambiguous names may make sense only together."""
    candidates = block.candidates
    roots = candidates.prior**0.25
    return _support(block, roots / np.sqrt(run_sums(roots**2, candidates.sizes))[candidates.name])


@candidate_feature
def support_by_neighbours(block: Block) -> np.ndarray:
    """Link relatedness to the candidates of the mention before, and of the one after."""
    expected = expected_relatedness(
        block.relatedness, block.entity_of, block.candidates.sizes, block.fit
    )
    names, is_unrelated = (array.take(block.mention_of, axis=1) for array in block.neighbours)
    return (expected[names, block.entity_of[block.pair_of]] * is_unrelated).T


def _support(block: Block, weights: np.ndarray) -> np.ndarray:
    sizes = block.candidates.sizes
    support = link_support(block.relatedness, block.entity_of, sizes, weights, block.unrelated)
    return support[block.pair_of]


# The mention itself.


@mention_feature
def types(block: Block) -> np.ndarray:
    """The encoder's probability of each type, and of being a name."""
    return block.kinds[:, :IS_PRIVATE]


@mention_feature
def types_of_longer_name(block: Block) -> np.ndarray:
    """The same for the longer name that the mention may be short for."""
    return block.longer_kinds[:, :IS_PRIVATE]


@mention_feature
def is_private(block: Block) -> np.ndarray:
    """Whether the wording is of a private person or firm, here and at the longer name."""
    log_odds = np.array((block.kinds[:, IS_PRIVATE], block.longer_kinds[:, IS_PRIVATE])).T
    return np.concatenate((np.tanh(log_odds / 2), log_odds / 6), axis=1)


@mention_feature
def kinds_in_document(block: Block) -> np.ndarray:
    """Of the coreferent mentions: their mean kinds, their most private wording, their number."""
    counts = block.coreferent.sum(axis=1)
    means = np.einsum("nm,mk->nk", block.coreferent, block.kinds) / counts[:, None]
    most = np.where(block.coreferent, block.kinds[:, IS_PRIVATE], -np.inf).max(axis=1)
    others = means[:, IS_PRIVATE] / 6, np.tanh(most / 2), most / 6, np.log(counts) / 2
    return np.concatenate((means[:, :IS_PRIVATE], np.array(others).T), axis=1)[block.name_of]


@mention_feature
def cues(block: Block) -> np.ndarray:
    """Whether a region follows the name, and whether the text defines it as an acronym."""
    flags = [(bool(name.with_region), name.is_defined) for name in block.names]
    return np.array(flags)[block.name_of]


@mention_feature
def name_totals(block: Block) -> np.ndarray:
    """How much evidence the index has for the name in all, and how many entities."""
    candidates = block.candidates
    totals = np.concatenate((candidates.totals, candidates.found[:, None]), axis=1, dtype="f4")
    return np.log1p(totals[block.name_of]) / 4


@mention_feature
def longer_names(block: Block) -> np.ndarray:
    """Whether the document has a name that this one may be short for, and more than one."""
    counts = [len(name.longer) for name in block.names]
    return np.array([(count > 0, count > 1) for count in counts])[block.name_of]


@mention_feature
def other_names(block: Block) -> np.ndarray:
    """How many unrelated names the mention has around it."""
    return np.log1p(block.unrelated.sum(axis=1, keepdims=True))[block.name_of] / 3


@mention_feature
def shape(block: Block) -> np.ndarray:
    """The name's length and letter case, and whether it is a hashtag, a handle or a stop word."""
    rows = []
    for (text, start, _), index in zip(block.mentions(), block.name_of.tolist(), strict=True):
        name = block.names[index].text
        words, marks = name.count(" ") + 1, (text[start - 1 : start], name[:1])
        lengths = words == 1, words == 2, min(words, 6) / 4, min(len(name), 30) / 15
        kinds = name.islower(), name.isupper(), "#" in marks, "@" in marks
        rows.append((*lengths, *kinds, name.lower() in STOP_WORDS))
    return np.array(rows, np.float32)


_CHARACTERS_AROUND, _LONG_TEXT = 30, 2000


@mention_feature
def setting(block: Block) -> np.ndarray:
    """The name's affixes, the letter case of the text around it, and the text's length."""
    rows = []
    for (text, start, end), index in zip(block.mentions(), block.name_of.tolist(), strict=True):
        name = block.names[index].text
        around = text[max(start - _CHARACTERS_AROUND, 0) : end + _CHARACTERS_AROUND]
        has_suffix, has_initial = unsuffixed(name) != name, name[1:2] in (" ", ".")
        has_article = text.endswith(("the ", "The ", "THE "), 0, start)
        affixes = has_suffix, has_initial, name.endswith("s"), has_article
        length = min(len(text) / _LONG_TEXT, 1) ** 0.5
        rows.append((*affixes, around.islower(), around.isupper(), length))
    return np.array(rows, np.float32)


# Vectors in the word space. The ranker scales each to length 1.


@context_vector
def embedding(block: Block) -> np.ndarray:
    """The encoder's prediction of the entity's vector."""
    return block.embeddings


@context_vector
def embedding_of_longer_name(block: Block) -> np.ndarray:
    """The same for the longer name that the mention may be short for."""
    return block.longer_embeddings


@context_vector
def embedding_in_document(block: Block) -> np.ndarray:
    """The same for all the coreferent mentions together."""
    return block.name_embeddings[block.name_of]


@context_vector
def word_before(block: Block) -> np.ndarray:
    """The last meaningful word before the mention, which is often a role or a title."""
    return block.context.before(1)


@context_vector
def words_after(block: Block) -> np.ndarray:
    """The two meaningful words after the mention."""
    return block.context.after(2)


@context_vector
def near_words(block: Block) -> np.ndarray:
    """Six meaningful words on each side."""
    return block.context.before(6) + block.context.after(6)


@context_vector
def far_words(block: Block) -> np.ndarray:
    """Sixty meaningful words on each side, which give the topic."""
    return block.context.before(60) + block.context.after(60)


@context_vector
def other_entities(block: Block) -> np.ndarray:
    """The sum of the other names' entity vectors, each weighed by its prior."""
    candidates = block.candidates
    return _of_others(block, run_sums(block.vectors * candidates.prior[:, None], candidates.sizes))


@context_vector
def other_entities_by_fit(block: Block) -> np.ndarray:
    """The sum of the other names' entity vectors, each weighed by its fit."""
    return _of_others(block, block.expected_vectors)


def _of_others(block: Block, vectors: np.ndarray) -> np.ndarray:
    """From a vector for each name: for each mention, the sum of the unrelated names' ones."""
    return np.einsum("nm,md->nd", block.unrelated.astype(np.float32), vectors)[block.name_of]


@context_vector
def neighbouring_entities(block: Block) -> np.ndarray:
    """The same for only the mention before and the one after."""
    names, is_unrelated = block.neighbours
    return (block.expected_vectors.take(names, axis=0) * is_unrelated[..., None]).sum(axis=0)


@context_vector
def other_embeddings(block: Block) -> np.ndarray:
    """The sum of the other mentions' embeddings."""
    is_other = block.unrelated.take(block.name_of, axis=1).astype(np.float32)
    return np.einsum("nm,md->nd", is_other, block.embeddings)[block.name_of]
