"""The judge that needs no endpoint: it reads replies along the contrast pairs' own high-low axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np
from scipy import stats

from pipeline.embedding import Embedder
from pipeline.errors import TriadError
from pipeline.judges.coherence import fault
from pipeline.judges.verdicts import FamilyVerdict, Finding


@dataclass(frozen=True)
class Criteria:
    max_p: float = 0.05
    min_shift: float = 0.25  # from the lowest alpha to the highest, in units of the gap between the pairs' poles
    max_repetition: float = 0.3


class LocalJudge:
    def __init__(self, embedder: Embedder, high: Sequence[str], low: Sequence[str], criteria: Criteria) -> None:
        self.embedder, self.criteria = embedder, criteria
        high_mean, low_mean = embedder.embed(high).mean(0), embedder.embed(low).mean(0)
        gap = high_mean - low_mean
        if gap @ gap < 1e-10:
            raise TriadError("The high and low reactions of the pairs don't differ, so there is no axis to judge on.")
        self.axis, self.origin = gap / (gap @ gap), low_mean

    def scores(self, families: Sequence[Sequence[str]]) -> np.ndarray:
        """[families, replies]: 0 at the low pole's mean and 1 at the high's."""
        replies = [reply for family in families for reply in family]
        return np.reshape((self.embedder.embed(replies) - self.origin) @ self.axis, (len(families), -1))

    def judge(self, alphas: Sequence[float], families: Sequence[Sequence[str]]) -> list[FamilyVerdict]:
        """Each family holds one reply per alpha."""
        return [self._family(alphas, family, row) for family, row in zip(families, self.scores(families), strict=True)]

    def moves(self, families: Sequence[Sequence[str]], least: float) -> list[bool]:
        """Of three replies each: whether the ends are readable and that far apart, with the middle between them."""
        low, middle, high = self.scores(families).T
        apart = (abs(high - low) >= least) & ((high - middle) * (middle - low) >= 0)
        return [
            bool(far)
            and not any(fault(*self.embedder.pieces(each), self.criteria.max_repetition) for each in family[::2])
            for family, far in zip(families, apart, strict=True)
        ]

    def _family(self, alphas: Sequence[float], replies: Sequence[str], scores: np.ndarray) -> FamilyVerdict:
        rho, p = rank_test(alphas, scores)
        shift = float(np.polyfit(alphas, scores, 1)[0] * np.ptp(alphas))
        evidence: dict[str, float | list[float]] = {"rho": rho, "p": p, "shift": shift, "scores": scores.tolist()}
        for alpha, reply in zip(alphas, replies, strict=True):
            if problem := fault(*self.embedder.pieces(reply), self.criteria.max_repetition):
                return FamilyVerdict(Finding.INCOHERENT, f"The reply at alpha {alpha:g} {problem}.", 0, evidence)
        if p > self.criteria.max_p:
            return FamilyVerdict(Finding.NO_SHIFT, "The replies don't move steadily with alpha.", 0, evidence)
        if shift * np.sign(rho) < self.criteria.min_shift:
            return FamilyVerdict(Finding.NO_SHIFT, "The replies move with alpha, but too little.", 0, evidence)
        reason = f"The replies move toward the {'high' if rho > 0 else 'low'} pole as alpha grows."
        return FamilyVerdict(Finding.SHIFT, reason, 1 if rho > 0 else -1, evidence)


def rank_test(alphas: Sequence[float], scores: np.ndarray) -> tuple[float, float]:
    """Spearman's rho, and its two-sided permutation p. With seven points the usual t approximation is too kind."""
    x, y = (ranks - ranks.mean() for ranks in (stats.rankdata(alphas), stats.rankdata(scores)))
    if not y.any():
        return 0.0, 1.0
    shuffled = y[_orders(len(y))] @ x
    return float(x @ y / np.sqrt((x @ x) * (y @ y))), float(np.mean(np.abs(shuffled) >= abs(x @ y) - 1e-9))


@cache
def _orders(count: int) -> np.ndarray:
    """Every order of up to eight things; past that, the given order and a fixed sample of others."""
    if count <= 8:
        return np.array(list(permutations(range(count))))
    shuffled = np.random.default_rng(0).permuted(np.tile(np.arange(count), (40_000, 1)), axis=1)
    return np.vstack([np.arange(count), shuffled])
