"""Runs a pack's ranker, which gives each mention's candidates and NIL a probability."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rel_gerbil.errors import PackError
from rel_gerbil.linker.backends.learned.block import Block
from rel_gerbil.linker.backends.learned.features import RankerInputs, is_feature, ranker_inputs
from rel_gerbil.linker.runtime import Model

# The manifests of formats 1 and 2 list no features. Their rankers were trained with these.
UNLISTED_FEATURES = """
    link_counts name_kinds shares popularity traits is_title_only title_words_in_text
    has_own_vector support_by_prior support_by_any_sense title_words_nearby
    types types_of_longer_name name_totals longer_names other_names shape
    embedding embedding_of_longer_name word_before near_words far_words other_entities
    other_embeddings
""".split()  # noqa: SIM905
_WORD_BEFORE = 2  # Its index among those context vectors.


class Ranker:
    """A ranker's model, with the names of the features that it takes."""

    def __init__(self, path: Path, features: Sequence[str]) -> None:
        """`features` are the names that the pack's manifest lists."""
        if unknown := [name for name in features if not is_feature(name)]:
            raise PackError(
                f"The ranker {path} needs features that this release lacks: {', '.join(unknown)}. "
                "Upgrade rel-gerbil."
            )
        self._model = Model(path)
        self._features = features or UNLISTED_FEATURES
        self._takes_tables = not features

    def probabilities(self, block: Block) -> np.ndarray:
        """(mentions, 31): of each of `block.choices`, and then of NIL."""
        inputs = ranker_inputs(block, self._features)
        (probabilities,) = self._model.run(
            _as_tables(inputs) if self._takes_tables else inputs._asdict()
        )
        return probabilities


def _as_tables(inputs: RankerInputs) -> dict[str, np.ndarray]:
    """The rankers of formats 1 and 2 take thirty candidates for every mention."""
    mask = inputs.choices >= 0
    tables = inputs._asdict() | {"mask": mask}
    for name in ("features", "vectors"):
        table = np.zeros((*mask.shape, tables[name].shape[1]), np.float32)
        table[mask] = tables[name]
        tables[name] = table
    # Release 0.2.0's also takes the word before the name, as its possible occupation.
    return tables | {"roles": inputs.contexts[:, _WORD_BEFORE]}
