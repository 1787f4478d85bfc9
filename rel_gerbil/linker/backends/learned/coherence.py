"""How well a candidate goes with the candidates of a document's other mentions."""

import numpy as np

from rel_gerbil.kb.arrays import run_maxima, run_sums


def link_support(
    relatedness: np.ndarray,
    entities: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    counted: np.ndarray,
) -> np.ndarray:
    """(candidates, 4): each candidate's expected relatedness to the other mentions.

    The columns are the mean and the maximum over those mentions, and then both again relative to
    the best candidate of the same mention.

    Args:
        relatedness: (entities, entities).
        entities: (candidates,): all mentions' candidates in a row, as indices of `relatedness`.
        sizes: (mentions,): how many of them each mention has.
        weights: (candidates,): how likely each is.
        counted: (mentions, mentions): whether the column's mention counts for the row's.
    """
    support = np.zeros((len(entities), 4), np.float32)
    if not len(entities) or not counted.any():
        return support
    expected = expected_relatedness(relatedness, entities, sizes, weights)
    mention_of = np.arange(len(sizes)).repeat(sizes)
    from_others = spread(expected, entities, mention_of, counted)
    others = np.maximum(counted.sum(axis=1), 1)[mention_of]
    support[:, 0] = 2 * sum_of_rows(from_others) / others
    support[:, 1] = from_others.max(axis=0)
    support[:, 2:] = support[:, :2] / (run_maxima(support[:, :2], sizes)[mention_of] + 0.02)
    return support


def expected_relatedness(
    relatedness: np.ndarray, entities: np.ndarray, sizes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(mentions, entities). The arguments are those of `link_support`."""
    return run_sums(relatedness.take(entities, axis=0) * weights[:, None], sizes)


def spread(
    values: np.ndarray, entities: np.ndarray, mention_of: np.ndarray, counted: np.ndarray
) -> np.ndarray:
    """(mentions, candidates): each mention's value for each candidate that it counts for, or 0.

    `values` is (mentions, entities), and `mention_of` gives each candidate's own mention.
    """
    return values.take(entities, axis=1) * counted.T.take(mention_of, axis=1)


def sum_of_rows(table: np.ndarray) -> np.ndarray:
    """The rows added in order, so that the zeros of other documents change no bit of the sum."""
    # NumPy sums a first axis in order, unless there is only one column.
    return table.sum(axis=0) if table.shape[-1] > 1 else table.cumsum(axis=0)[-1]
