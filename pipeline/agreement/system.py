"""A system's answers against people's: the judge against experts, and triplets against their raters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.agreement.coefficients import beyond_chance
from pipeline.bootstrap import Estimate, bootstrap


@dataclass(frozen=True)
class JudgeAccuracy:
    estimated: np.ndarray  # [judge kept, experts kept]: the 2 x 2 table, scaled up to all the candidates
    precision: Estimate | None
    recall: Estimate | None
    cohen_kappa: Estimate | None


def judge_accuracy(
    judge: Sequence[bool], experts: Sequence[bool], weights: Sequence[float], seed: int = 0
) -> JudgeAccuracy:
    """`weights[i]` is the number of candidates that audited candidate i stands for: one over its sampling rate."""
    items = np.column_stack([judge, experts, weights]).astype(float)

    def table(patterns: np.ndarray, counts: np.ndarray) -> np.ndarray:
        cells = np.eye(4)[(2 * patterns[:, 0] + patterns[:, 1]).astype(int)]
        scaled: np.ndarray = (counts * patterns[:, 2]) @ cells
        return scaled

    def statistic(patterns: np.ndarray, counts: np.ndarray) -> np.ndarray:
        cells = table(patterns, counts)
        neither, missed, wrong, both = (cells / cells.sum(1, keepdims=True)).T
        kept, valid = both + wrong, both + missed
        kappa = beyond_chance(both + neither, kept * valid + (1 - kept) * (1 - valid))
        return np.column_stack([both / kept, both / valid, kappa])

    return JudgeAccuracy(table(items, np.ones(len(items))).reshape(2, 2), *bootstrap(items, statistic, seed))


def share(hits: Sequence[int], totals: Sequence[int], seed: int = 0) -> Estimate | None:
    """sum(hits) / sum(totals). Whole items are resampled, since the votes on one item are not independent."""
    if not len(hits):
        return None
    items = np.column_stack([hits, totals])
    return bootstrap(items, lambda rows, counts: counts @ rows[:, :1] / (counts @ rows[:, 1:]), seed)[0]
