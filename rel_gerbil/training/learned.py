"""Training examples for the learned back end, computed by the code that serves."""

from collections.abc import Iterator, Sequence

import numpy as np

from rel_gerbil.kb import KnowledgeBase
from rel_gerbil.kb.arrays import run_maxima
from rel_gerbil.linker.backends import PADDING
from rel_gerbil.linker.backends.learned.block import Block, blocks_of
from rel_gerbil.linker.backends.learned.candidates import NameEvidence, Route
from rel_gerbil.linker.backends.learned.features import all_features, ranker_inputs
from rel_gerbil.linker.backends.learned.ranker import Ranker
from rel_gerbil.linker.backends.learned.shortlist import NIL_COLUMN, RankedBlock
from rel_gerbil.linker.encoder import IS_NAME, TYPES
from rel_gerbil.training.disambiguator import DisambiguatorExample
from rel_gerbil.training.labels import (
    MISSED,
    NO_ENTITY,
    UNLABELLED,
    LabelledMentions,
    all_gold,
    gold_indices,
)
from rel_gerbil.training.ment_norm import RankedMentNorm
from rel_gerbil.training.ranker import NIL_INDEX, RankerExamples
from rel_gerbil.training.tensors import halved

# A name that has this many links to one entity nearly always has an article.
_WELL_KNOWN_LINKS = 10


def ranker_examples(
    kb: KnowledgeBase,
    documents: Sequence[LabelledMentions],
    features: Sequence[str] = (),
    *,
    trusts_nil: bool = True,
) -> Iterator[RankerExamples]:
    """By default with all features. See `_doubts` for `trusts_nil`."""
    gold = all_gold(documents)
    for block in blocks_of(kb, [document.mentions for document in documents]):
        entities = block.entities_at(
            np.append(block.entity_of[block.pair_of], PADDING)[block.choices]
        )
        indices = gold_indices(entities, gold)
        targets = _targets(indices, *_doubts(block, trusts_nil), NIL_INDEX)
        inputs = ranker_inputs(block, features or all_features())
        arrays = (
            inputs.features,
            inputs.vectors,
            block.counts,
            inputs.mention_features,
            inputs.contexts,
        )
        examples = RankerExamples(*arrays, targets).take(np.flatnonzero(targets != UNLABELLED))
        yield RankerExamples(*map(halved, examples))


def ment_norm_examples(
    kb: KnowledgeBase,
    ranker: Ranker,
    documents: Sequence[LabelledMentions],
    *,
    trusts_nil: bool = True,
    doubtful_below: float | None = None,
) -> Iterator[DisambiguatorExample]:
    """The ranker's shortlists: of all mentions, or of the doubtful ones."""
    gold = all_gold(documents)
    for block in blocks_of(kb, [document.mentions for document in documents]):
        shortlists = RankedBlock(block, ranker.probabilities(block)).shortlists()
        doubts_miss, doubts_nil = _doubts(block, trusts_nil)
        for shortlist, run in zip(shortlists, block.documents(), strict=True):
            indices = gold_indices(shortlist.entities, gold)
            targets = _targets(indices, doubts_miss[run], doubts_nil[run], NIL_COLUMN)
            if len(rows := shortlist.doubtful(doubtful_below)):
                inputs = shortlist.inputs(rows)._asdict()
                yield DisambiguatorExample.of(inputs, targets[rows], bool(indices[rows].max() >= 0))


def _targets(
    indices: np.ndarray, doubts_miss: np.ndarray, doubts_nil: np.ndarray, nil: int
) -> np.ndarray:
    """The right output for each mention: its entity's index, or else `nil`, unless in doubt."""
    is_missed, is_nil = indices == MISSED, indices == NO_ENTITY
    targets = np.where(is_missed | is_nil, nil, indices)
    return np.where((is_missed & doubts_miss) | (is_nil & doubts_nil), UNLABELLED, targets)


def _doubts(block: Block, trusts_nil: bool) -> tuple[np.ndarray, np.ndarray]:
    """Both (mentions,): where to doubt a label that is no candidate, and where a label of NIL.

    NIL should mean that there is no article. Where a well-known name's entity is no candidate, its
    label is mostly an unknown redirect or a far-fetched link, so it teaches nothing. Old corpora
    also mark many such names NIL, and many that spell a title, which counts only with `trusts_nil`.
    A person's label is never doubted, since even a famous name has unknown bearers.
    """
    evidence, sizes = block.candidates.evidence, block.candidates.sizes
    most_links = run_maxima(evidence[:, Route.EXACT, NameEvidence.LINKS], sizes)
    as_title = evidence[:, : Route.LOOSE, NameEvidence.TITLE : NameEvidence.ALIAS].max(axis=(1, 2))
    spells_title = (run_maxima(as_title, sizes) > 0) & [" " in name.text for name in block.names]
    is_person = block.kinds[:, : len(TYPES)].argmax(axis=1) == TYPES.index("PER")
    is_thing = ~(is_person & (block.kinds[:, IS_NAME] > 0.5))
    is_well_known = (most_links >= _WELL_KNOWN_LINKS)[block.name_of] & is_thing
    has_article = is_well_known | (spells_title[block.name_of] & is_thing)
    return is_well_known, has_article & (not trusts_nil)


def new_ment_norm(sample: DisambiguatorExample) -> RankedMentNorm:
    """An untrained model for examples like this one."""
    dimensions, features = (sample.inputs[name].shape[2] for name in ("vectors", "features"))
    return RankedMentNorm(dimensions, features=features)
