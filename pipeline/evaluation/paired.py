"""Means and paired differences between conditions that saw the same items."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from pipeline.bootstrap import Estimate, bootstrap

Z = 1.959964


def paired_means(columns: Sequence[np.ndarray], clusters: Sequence[Hashable], seed: int = 0) -> list[Estimate | None]:
    """The mean of each column, which has a value per item, or NaN where the item has none.

    For a paired difference, pass the difference of two conditions. Items of one cluster are resampled together.
    """
    values = np.array(columns, dtype=float).T
    codes = {cluster: code for code, cluster in enumerate(dict.fromkeys(clusters))}
    sums = np.zeros((len(codes), 2 * len(columns)))
    np.add.at(sums, [codes[cluster] for cluster in clusters], np.hstack([np.nan_to_num(values), ~np.isnan(values)]))

    def means(patterns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        totals, counts = np.hsplit(weights @ patterns, 2)
        return np.asarray(totals / counts)

    measured = (sums[:, len(columns) :] > 0).sum(0)
    return [each and each.resting_on(count) for each, count in zip(bootstrap(sums, means, seed), measured, strict=True)]


def accuracy(hits: np.ndarray) -> Estimate | None:
    """The share of hits among the values that aren't NaN, with Wilson's interval, which holds for a few items too."""
    count, right = int(np.sum(~np.isnan(hits))), float(np.nansum(hits))
    if not count:
        return None
    middle = (right + Z**2 / 2) / (count + Z**2)
    reach = Z * math.sqrt(right * (count - right) / count + Z**2 / 4) / (count + Z**2)
    return Estimate(right / count, max(0, middle - reach), min(1, middle + reach))


def accuracy_change(changes: np.ndarray) -> Estimate | None:
    """The mean of paired changes of -1, 0 or +1, with Bonett and Price's interval: one more gain and one more loss."""
    count, gains, losses = int(np.sum(~np.isnan(changes))), int(np.sum(changes > 0)), int(np.sum(changes < 0))
    if not count:
        return None
    middle = (gains - losses) / (count + 2)
    reach = Z * math.sqrt(((gains + losses + 2) / (count + 2) - middle**2) / (count + 2))
    return Estimate((gains - losses) / count, max(-1, middle - reach), min(1, middle + reach))


def two_way_shift(low: np.ndarray, baseline: np.ndarray, high: np.ndarray) -> float:
    """The smaller of the mean shifts up and down, each less its standard error. It is positive only if both work."""
    shifts = np.array([high - baseline, baseline - low])
    return float((shifts.mean(1) - shifts.std(1) / np.sqrt(max(1, len(baseline) - 1))).min())
