"""The coefficients, each for many weightings of the items at once, which is what a bootstrap needs.

`counts` is [items, labels] and `weights` is [samples, items]. An undefined value is NaN.
"""

from typing import Literal

import numpy as np

Level = Literal["nominal", "ordinal", "interval", "ratio"]


def beyond_chance(observed: np.ndarray, chance: np.ndarray) -> np.ndarray:
    return np.where(chance < 1 - 1e-12, (observed - chance) / (1 - chance), np.nan)


def _mean_over_pairable(values: np.ndarray, counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean of `values` [items, k] per ordered pair of raters, over items that have a pair."""
    raters = counts.sum(1, keepdims=True)
    mean: np.ndarray = weights @ (values / np.maximum(raters * (raters - 1), 1)) / (weights @ (raters > 1))
    return mean


def raw_agreement(counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The chance that two raters of one item give the same label."""
    return _mean_over_pairable((counts * (counts - 1)).sum(1, keepdims=True), counts, weights)[:, 0]


def _shares(counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How common each label is. Every item counts alike, one with a single rating too, as in Gwet's form."""
    shares: np.ndarray = weights @ (counts / counts.sum(1, keepdims=True)) / weights.sum(1, keepdims=True)
    return shares


def fleiss_kappa(counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Chance is sum(p²). With equal numbers of raters this is Fleiss' kappa; otherwise Gwet's generalisation."""
    return beyond_chance(raw_agreement(counts, weights), (_shares(counts, weights) ** 2).sum(1))


def category_kappas(counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fleiss' kappa for each label against all the others: [samples, labels]."""
    shares = _shares(counts, weights)
    split = _mean_over_pairable(2 * counts * (counts.sum(1, keepdims=True) - counts), counts, weights)
    return beyond_chance(1 - split, 1 - 2 * shares * (1 - shares))


def gwet_ac1(counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Chance is sum(p (1 - p)) / (labels - 1), over the labels in use."""
    shares = _shares(counts, weights)
    return beyond_chance(raw_agreement(counts, weights), (shares * (1 - shares)).sum(1) / (counts.shape[1] - 1))


def krippendorff_alpha(counts: np.ndarray, weights: np.ndarray, level: Level, values: np.ndarray) -> np.ndarray:
    """1 - observed / expected disagreement. Labels are in rising order; `values` are their numbers."""
    raters = counts.sum(1)
    weights, pairs = weights * (raters > 1), np.maximum(raters - 1, 1)
    totals = weights @ counts
    if level == "ordinal":
        # The ordinal distance is the interval distance between mid-ranks, which differ from sample to sample.
        ranks = totals.cumsum(1) - totals / 2
        within = raters * (ranks**2 @ counts.T) - (ranks @ counts.T) ** 2
        observed = (weights * within / pairs).sum(1)
        expected = totals.sum(1) * (totals * ranks**2).sum(1) - (totals * ranks).sum(1) ** 2
    else:
        gaps = values[:, None] - values
        scale = np.maximum(values[:, None] + values, 1e-300) if level == "ratio" else 1
        distance = (gaps != 0) * 1.0 if level == "nominal" else (gaps / scale) ** 2
        observed = weights @ (((counts @ distance) * counts).sum(1) / pairs)
        expected = ((totals @ distance) * totals).sum(1)
    return np.where((totals > 0).sum(1) > 1, 1 - (totals.sum(1) - 1) * observed / expected, np.nan)


def cohen_kappa(own: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[samples, 2]: kappa and raw agreement between one rater and whoever else rated. Both are [items, labels]."""
    others = others / others.sum(1, keepdims=True)
    weights = weights / weights.sum(1, keepdims=True)
    observed = weights @ (own * others).sum(1)
    return np.stack([beyond_chance(observed, ((weights @ own) * (weights @ others)).sum(1)), observed], 1)
