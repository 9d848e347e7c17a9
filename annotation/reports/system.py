"""Figures on how well the system's own labels agree with the experts'."""

from collections import Counter
from collections.abc import Iterator

from annotation.models import Seat, Status
from annotation.reports.data import RoundData
from annotation.reports.figure import Figure, count
from annotation.tasks import INVALID, VALID
from pipeline.agreement.system import judge_accuracy, share

BEHIND = {"precision": (VALID, "any"), "recall": ("any", VALID), "cohen_kappa": ("any", "any")}
"""What the judge and the experts said of the features that each figure rests on."""


def judge(data: RoundData, group: str) -> Iterator[Figure]:
    """The judge against the experts, with each audited feature weighted by one over its sampling rate.

    A case that waits for its panel counts with the auditor's vote. Such cases are the judge's likely errors, so
    leaving them out would flatter it.
    """
    stand_in = {seat.item: seat.blind for seat in data.seats if data.items[seat.item].status == Status.ESCALATED}
    said = ((item, item.outcome or stand_in.get(key)) for key, item in data.items.items() if not item.gold_label)
    judged = [
        (item.group, item.system_label, label)
        for item, label in said
        if label in (VALID, INVALID) and item.system_label in (VALID, INVALID) and group in ("", item.group)
    ]
    audited = Counter(each[:2] for each in judged)
    population = {
        (name, label): number
        for name, labels in data.round.population.items()
        for label, number in labels.items()
        if group in ("", name) and label in (VALID, INVALID)
    }
    unseen = sorted(population.keys() - audited.keys())
    found = None
    if judged:
        columns = [
            (system == VALID, label == VALID, population[name, system] / audited[name, system])
            for name, system, label in judged
        ]
        found = judge_accuracy(*zip(*columns, strict=True), seed=data.round.seed)  # type: ignore[misc]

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
    for system in (VALID, INVALID):
        for label in (VALID, INVALID):
            scaled = count(float(found.estimated[int(system == VALID), int(label == VALID)]) if found else 0)
            behind = {"system": system, "expert": label}
            yield Figure("judge_table", "weighted_count", scaled, cells[system, label], behind, group, system, label)


def matches(data: RoundData, group: str) -> Iterator[Figure]:
    """How often people chose what the system chose, per vote and per majority."""
    items = {
        key: item
        for key, item in data.items.items()
        if item.system_label and not item.gold_label and group in ("", item.group)
    }
    votes, hits = Counter[int](), Counter[int]()
    for seat in data.seats:
        if seat.item in items and seat.state == Seat.VOTED:
            votes[seat.item] += 1
            hits[seat.item] += seat.blind == items[seat.item].system_label
    per_vote = share([hits[key] for key in votes], list(votes.values()), data.round.seed)
    yield Figure(
        "system",
        "per_vote",
        per_vote,
        len(votes),
        {"votes": "any", "system": "any"},
        group,
        undefined="Nobody has voted yet.",
    )
    agree = [int(item.outcome == item.system_label) for item in items.values() if item.outcome]
    per_majority = share(agree, [1] * len(agree), data.round.seed)
    behind = {"expert": "any", "system": "any"}
    yield Figure("system", "per_majority", per_majority, len(agree), behind, group, undefined="No item is decided yet.")
