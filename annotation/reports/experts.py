"""Figures on how well the experts agree with each other."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from annotation.reports.data import RoundData
from annotation.reports.figure import Figure, count
from pipeline.agreement import raters
from pipeline.agreement.system import share

RATED = {"votes": "several"}
Namer = Callable[[Any], str]


def agreement(data: RoundData, group: str) -> Iterator[Figure]:
    """The coefficients, kappa per label, and which labels get confused."""
    ratings = data.in_group(data.blind, group)
    level = data.round.task.level
    found = raters.agreement(
        ratings if level == "nominal" else replace(ratings, labels=[*map(int, ratings.labels)]), level, data.round.seed
    )
    for name, estimate in found.coefficients.items():
        yield Figure("agreement", name, estimate, found.items, RATED, group, undefined=found.why_undefined)
    inside = data.inside(group)
    gold = int(data.gold[inside].sum())
    for name, number, behind in (
        ("with two votes or more", found.items, RATED),
        ("with one vote", found.single, {"votes": "one"}),
        ("with no vote", int(inside.sum()) - gold - len(ratings.items), {"votes": "none"}),
        ("gold", gold, {"gold": "only"}),
    ):
        yield Figure("counts", "count", count(number), number, behind, group, name)

    given = ratings.counts > 0
    for at, (label, estimate) in enumerate(zip(ratings.labels, found.categories.values(), strict=True)):
        behind, number = {"label": label}, int(given[:, at].sum())
        yield Figure("category", "fleiss_kappa", estimate, number, behind, group, label, undefined=found.why_undefined)
    together = given.T.astype(float) @ given
    np.fill_diagonal(together, (ratings.counts > 1).sum(0))
    for (row, column), pairs in np.ndenumerate(raters.confusion(ratings)):
        first, second = ratings.labels[row], ratings.labels[column]
        behind = {"label": first, "with_label": second}
        yield Figure("confusion", "pairs", count(int(pairs)), int(together[row, column]), behind, group, first, second)


def mean_rating(data: RoundData, group: str) -> Iterator[Figure]:
    ratings = data.in_group(data.blind, group)
    sums = ratings.counts @ np.array(ratings.labels, dtype=int)
    estimate = share(sums.tolist(), ratings.counts.sum(1).tolist(), data.round.seed)
    yield Figure(
        "rating", "mean_rating", estimate, len(sums), {"votes": "any"}, group, undefined="Nobody has voted yet."
    )


def mean_kappa(figures: list[Figure]) -> Iterator[Figure]:
    """The paper's overall figure is this mean. Where labels differ by trait, a pooled kappa is too kind."""
    kappas = [
        each for each in figures if (each.section, each.statistic) == ("agreement", "fleiss_kappa") and each.group
    ]
    if len(kappas) > 1:
        values = [each.estimate.value for each in kappas if each.estimate]
        estimate = count(fmean(values)) if len(values) == len(kappas) else None
        why = "Kappa is undefined for at least one trait."
        yield Figure(
            "agreement", "mean_fleiss_kappa", estimate, sum(each.items for each in kappas), RATED, undefined=why
        )


def discussion(data: RoundData, group: str) -> Iterator[Figure]:
    for phase, ratings in zip(("before", "after"), data.around_discussion, strict=True):
        found = raters.agreement(data.in_group(ratings, group), seed=data.round.seed)
        why = found.why_undefined if found.items else "No item is finished yet."
        for name in ("fleiss_kappa", "raw_agreement"):
            estimate, behind = found.coefficients[name], {"finished": "yes"}
            yield Figure("discussion", name, estimate, found.items, behind, group, f"{phase} discussion", undefined=why)


def reviewers(data: RoundData, group: str, name: Namer) -> Iterator[Figure]:
    """Each reviewer against the rest, and on gold items."""
    votes, seed = data.votes, data.round.seed
    for each in raters.against_the_rest(data.in_group(data.blind, group), seed):
        yield from _compared(each, "reviewer", RATED, group, name(each.rater), "the rest")
    on_gold = (data.gold & data.inside(group))[votes.item]
    for reviewer in sorted(set(votes.reviewer[on_gold])):
        own = on_gold & (votes.reviewer == reviewer)
        hits = (votes.blind_label[own] == data.items.gold_label[votes.item[own]]).tolist()
        accuracy, behind = share(hits, [1] * len(hits), seed), {"reviewer": reviewer, "gold": "only"}
        yield Figure("gold", "gold_accuracy", accuracy, len(hits), behind, group, name(reviewer))


def pairs(data: RoundData, group: str, name: Namer) -> Iterator[Figure]:
    for each in raters.pairs(data.in_group(data.blind, group), data.round.seed):
        yield from _compared(each, "pair", {"with_reviewer": each.other}, group, name(each.rater), name(each.other))


def _compared(
    found: raters.Comparison, section: str, behind: Mapping[str, Any], group: str, of: str, against: str
) -> Iterator[Figure]:
    behind = {"reviewer": found.rater, **behind}
    for statistic in ("cohen_kappa", "raw_agreement"):
        estimate = getattr(found, statistic)
        yield Figure(
            section, statistic, estimate, found.items, behind, group, of, against, undefined=raters.ONE_CATEGORY
        )
