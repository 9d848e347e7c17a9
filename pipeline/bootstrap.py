"""Seeded bootstrap intervals over items, for any statistic."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

RESAMPLES = 2000
MANY_ITEMS, FEWER_RESAMPLES = 500, 400
"""With that many items an interval is narrow, so fewer resamples move its ends very little."""
CELLS_AT_ONCE = 4_000_000
JACKKNIFE_LIMIT = 2000
FEWEST_ITEMS = 8

Statistic = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""(patterns [distinct items, columns], weights [samples, distinct items]) -> [samples, figures]. NaN is undefined."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None  # the 95% interval, or None where too few resamples have a value
    high: float | None

    def resting_on(self, items: int) -> "Estimate":
        """Without its interval if the items are few or all alike: resampling those claims too much certainty."""
        return self if items >= FEWEST_ITEMS and self.low != self.high else Estimate(self.value, None, None)


def bootstrap(items: np.ndarray, statistic: Statistic, seed: int = 0) -> list[Estimate | None]:
    """Each figure of the statistic on `items` [items, columns], or None where it is undefined.

    Items with equal rows are interchangeable, so a resample is one multinomial draw over the distinct rows. Its cost
    follows the number of those, not of items.
    """
    items = np.ascontiguousarray(items)
    rows = items.view(np.dtype((np.void, items.strides[0]))).ravel()
    _, first, counts = np.unique(rows, return_index=True, return_counts=True)
    patterns, total, generator = items[first].astype(float), len(items), np.random.default_rng(seed)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = statistic(patterns, counts[None].astype(float))[0]
        if total < 2:
            return [Estimate(float(value), None, None) if np.isfinite(value) else None for value in values]
        resamples = RESAMPLES if total < MANY_ITEMS else FEWER_RESAMPLES
        step = max(1, CELLS_AT_ONCE // len(counts))
        resampled = np.vstack(
            [
                statistic(
                    patterns, generator.multinomial(total, counts / total, min(step, resamples - at)).astype(float)
                )
                for at in range(0, resamples, step)
            ]
        )
        skew = np.zeros(len(values))
        if len(counts) <= JACKKNIFE_LIMIT:  # past that many items, the correction is too small to matter
            left_out = statistic(patterns, counts - np.eye(len(counts)))
            spread = counts @ left_out / total - left_out
            skew = np.nan_to_num(counts @ spread**3 / (6 * (counts @ spread**2 + 1e-24) ** 1.5))
    return [_interval(*each, total) for each in zip(values, resampled.T, skew, strict=True)]


def _interval(value: float, resampled: np.ndarray, skew: float, items: int) -> Estimate | None:
    """Bias-corrected and accelerated (BCa), and widened by Student's t, since a small sample understates its spread."""
    if not np.isfinite(value):
        return None
    drawn, resampled = len(resampled), resampled[np.isfinite(resampled)]
    if len(resampled) < drawn / 4:
        return Estimate(float(value), None, None)
    below = (np.mean(resampled < value - 1e-12) + np.mean(resampled <= value + 1e-12)) / 2
    bias = ndtri(np.clip(below, 1 / drawn, 1 - 1 / drawn))
    reach = bias + np.array([-1, 1]) * stdtrit(items - 1, 0.975) * np.sqrt(items / (items - 1))
    low, high = np.quantile(resampled, ndtr(bias + reach / np.maximum(1 - skew * reach, 1e-9)))
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))
