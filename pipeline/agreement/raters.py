"""Agreement among raters, with intervals: all together, per label, per pair, and each against the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.agreement import coefficients
from pipeline.agreement.coefficients import Level
from pipeline.agreement.ratings import Ratings
from pipeline.bootstrap import Estimate, bootstrap
from pipeline.errors import TriadError

NAMES = {
    "fleiss_kappa": "Fleiss’ kappa",
    "krippendorff_alpha": "Krippendorff’s alpha",
    "gwet_ac1": "Gwet’s AC1",
    "raw_agreement": "Raw agreement",
    "cohen_kappa": "Cohen’s kappa",
}
NO_PAIRS = "No item has two ratings yet."
ONE_CATEGORY = "Only one category was used, so chance alone would give full agreement."


@dataclass(frozen=True)
class Agreement:
    coefficients: dict[str, Estimate | None]
    categories: dict[Any, Estimate | None]  # Fleiss' kappa per label
    items: int  # with two ratings or more
    single: int  # with one: they inform how common labels are, and nothing else

    @property
    def why_undefined(self) -> str:
        return ONE_CATEGORY if self.items else NO_PAIRS


@dataclass(frozen=True)
class Comparison:
    rater: Any
    other: Any | None  # None is all the others
    items: int
    cohen_kappa: Estimate | None
    raw_agreement: Estimate | None


def agreement(ratings: Ratings, level: Level = "nominal", seed: int = 0) -> Agreement:
    values = _label_values(ratings, level)
    pairable = int((ratings.counts.sum(1) > 1).sum())

    def statistic(counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.column_stack(
            [
                coefficients.fleiss_kappa(counts, weights),
                coefficients.krippendorff_alpha(counts, weights, level, values),
                coefficients.gwet_ac1(counts, weights),
                coefficients.raw_agreement(counts, weights),
                coefficients.category_kappas(counts, weights),
            ]
        )

    found = bootstrap(ratings.counts, statistic, seed) if pairable else [None] * (4 + len(values))
    overall, categories = zip(NAMES, found[:4], strict=False), zip(ratings.labels, found[4:], strict=True)
    return Agreement(dict(overall), dict(categories), pairable, len(ratings.items) - pairable)


def _label_values(ratings: Ratings, level: Level) -> np.ndarray:
    if level == "nominal":
        return np.arange(len(ratings.labels), dtype=float)
    for label in ratings.labels:
        if not isinstance(label, int | float) or (level == "ratio" and label < 0):
            kind = "numbers that are not negative" if level == "ratio" else "numbers"
            raise TriadError(f"The {level} level needs labels that are {kind}, and “{label}” is not one.")
    return np.array(ratings.labels, dtype=float)


def pairs(ratings: Ratings, seed: int = 0) -> Iterator[Comparison]:
    """Cohen's kappa for each two raters who share an item."""
    one_hot = np.eye(len(ratings.labels), dtype=np.int32)
    for rater, name in enumerate(ratings.raters):
        own = np.full(len(ratings.items), -1)
        own[ratings.item[ratings.rater == rater]] = ratings.label[ratings.rater == rater]
        shared = np.flatnonzero((ratings.rater > rater) & (own[ratings.item] >= 0))
        for other in np.unique(ratings.rater[shared]):
            theirs = shared[ratings.rater[shared] == other]
            yield _compare(name, ratings.raters[other], own[ratings.item[theirs]], one_hot[ratings.label[theirs]], seed)


def against_the_rest(ratings: Ratings, seed: int = 0) -> Iterator[Comparison]:
    """Cohen's kappa between each rater and another rater of the same item, drawn at random."""
    one_hot = np.eye(len(ratings.labels), dtype=np.int32)
    pairable = (ratings.counts.sum(1) > 1)[ratings.item]
    for rater, name in enumerate(ratings.raters):
        mine = pairable & (ratings.rater == rater)
        if mine.any():
            own = ratings.label[mine]
            yield _compare(name, None, own, ratings.counts[ratings.item[mine]] - one_hot[own], seed)


def _compare(rater: Any, other: Any, own: np.ndarray, others: np.ndarray, seed: int) -> Comparison:
    def statistic(patterns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return coefficients.cohen_kappa(np.eye(others.shape[1])[patterns[:, 0].astype(int)], patterns[:, 1:], weights)

    kappa, raw = bootstrap(np.column_stack([own.astype(np.int32), others]), statistic, seed)
    return Comparison(rater, other, len(own), kappa, raw)


def confusion(ratings: Ratings) -> np.ndarray:
    """[labels, labels], symmetric: how often two raters of one item gave these two labels."""
    counts = ratings.counts.astype(float)
    ordered = counts.T @ counts - np.diag(counts.sum(0))
    table: np.ndarray = (ordered - np.diag(np.diag(ordered)) / 2).round().astype(int)
    return table
