"""Figures on how well the system's own labels agree with the experts'."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from annotation.models import Status
from annotation.reports.data import RoundData
from annotation.reports.figure import Figure, count
from annotation.tasks import INVALID, VALID
from pipeline.agreement.system import judge_accuracy, share

VERDICTS = (VALID, INVALID)
BEHIND = {"precision": (VALID, "any"), "recall": ("any", VALID), "cohen_kappa": ("any", "any")}
"""What the judge and the experts said of the features that each figure rests on."""


def judge(data: RoundData, group: str) -> Iterator[Figure]:
    """The judge against the experts, with each audited feature weighted by one over its sampling rate.

    A case that waits for its panel counts with the auditor's vote. Such cases are the judge's likely errors, so
    leaving them out would flatter it.
    """
    items, votes = data.items, data.votes
    said, waiting = items.outcome.copy(), (items.status == Status.ESCALATED.value)[votes.item]
    said[votes.item[waiting]] = votes.blind_label[waiting]
    keep = data.inside(group) & ~data.gold & np.isin(said, VERDICTS) & np.isin(items.system_label, VERDICTS)
    judged = list(zip(items.group[keep], items.system_label[keep], said[keep], strict=True))
    audited = Counter(each[:2] for each in judged)
    population = {
        (name, label): number
        for name, labels in data.round.population.items()
        for label, number in labels.items()
        if group in ("", name) and label in VERDICTS
    }
    unseen = sorted(population.keys() - audited.keys())
    found = None
    if judged:
        weights = [population[each[:2]] / audited[each[:2]] for each in judged]
        kept, valid = (items.system_label[keep] == VALID).tolist(), (said[keep] == VALID).tolist()
        found = judge_accuracy(kept, valid, weights, data.round.seed)

    for statistic in BEHIND:
        # Precision speaks of kept features alone. The other two need a sample of the rejected ones as well.
        lacking = [(name, label) for name, label in unseen if label == VALID or statistic != "precision"]
        why = "The judge or the experts have kept nothing, or both gave one answer throughout."
        if lacking:
            name, label = lacking[0]
            why = f"No {name} feature that the judge {'kept' if label == VALID else 'rejected'} has been decided yet."
        estimate = getattr(found, statistic) if found and not lacking else None
        by_judge, by_experts = BEHIND[statistic]
        number = sum(by_judge in ("any", system) and by_experts in ("any", label) for _, system, label in judged)
        behind = {"system": by_judge, "expert": by_experts}
        yield Figure("judge", statistic, estimate, number, behind, group, undefined=why)
    cells = Counter(each[1:] for each in judged)
    for system in VERDICTS:
        for label in VERDICTS:
            scaled = count(float(found.estimated[int(system == VALID), int(label == VALID)]) if found else 0)
            behind = {"system": system, "expert": label}
            yield Figure("judge_table", "weighted_count", scaled, cells[system, label], behind, group, system, label)


def matches(data: RoundData, group: str) -> Iterator[Figure]:
    """How often people chose what the system chose, per vote and per majority."""
    items, votes, seed = data.items, data.votes, data.round.seed
    labelled = data.inside(group) & ~data.gold & (items.system_label != "")
    counted = labelled[votes.item]
    item = votes.item[counted]
    right, cast = np.bincount(item, votes.blind_label[counted] == items.system_label[item]), np.bincount(item)
    hits, totals = right[cast > 0].tolist(), cast[cast > 0].tolist()
    behind, why = {"votes": "any", "system": "any"}, "Nobody has voted yet."
    yield Figure("system", "per_vote", share(hits, totals, seed), len(totals), behind, group, undefined=why)

    decided = labelled & (items.outcome != "")
    agree = (items.outcome[decided] == items.system_label[decided]).tolist()
    behind, why = {"expert": "any", "system": "any"}, "No item is decided yet."
    per_majority = share(agree, [1] * len(agree), seed)
    yield Figure("system", "per_majority", per_majority, len(agree), behind, group, undefined=why)
