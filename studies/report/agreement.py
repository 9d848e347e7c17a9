"""How well the experts agree, with each other and with the system, in the latest round of each review."""

from collections import defaultdict
from dataclasses import asdict

from django.db.models import Exists, OuterRef

from accounts.memo import kept_while
from annotation.models import Assignment, Round
from annotation.outcomes import history_stamp
from annotation.progress import voter_count
from annotation.reports.figure import Figure
from annotation.reports.report import round_overview
from annotation.rounds import rounds_of
from studies import paper
from studies.corpus.gate import PROVISIONAL
from studies.report.exhibits import Cell, Exhibits, Row, Source, Sources, Table, count, estimate

COLUMNS = {
    ("agreement", "fleiss_kappa"): "Fleiss’ kappa",
    ("agreement", "krippendorff_alpha"): "Krippendorff’s alpha",
    ("agreement", "gwet_ac1"): "Gwet’s AC1",
    ("rating", "mean_rating"): "Mean rating",
    ("system", "per_vote"): "Votes for the label under review",
    ("judge", "precision"): "Judge’s precision",
    ("judge", "recall"): "Judge’s recall",
    ("judge", "cohen_kappa"): "Judge’s kappa",
}
COUNTERPARTS = {"facet_labelling": "Table 4", "judge_reliability": "Table 5"}
PUBLISHED = {
    "triplet_validation": " In the paper, 86.1% of the votes agree with the system.",
    "naturalness": " In the paper, the geodesic has 3.82 and the straight line 3.41, with an alpha of 0.73.",
}


def reviewed(sources: Sources) -> list[Round]:
    voted = Assignment.objects.filter(round=OuterRef("pk")).exclude(blind_label="")
    return list({each.task_name: each for each in rounds_of(sources.study).filter(Exists(voted), parent=None)}.values())


@kept_while(lambda round: history_stamp(Round.objects.filter(pk=round.pk)), 32)
def reviewers(round: Round) -> int:
    return voter_count(round)


def agreement(sources: Sources) -> Exhibits:
    for round in reviewed(sources):
        groups: dict[str, dict[tuple[str, str], Figure]] = defaultdict(dict)
        for each in round_overview(round):
            groups[each.group][each.section, each.statistic] = each
        columns, items = [key for key in COLUMNS if key in groups[""]], sources.url("items", round.pk)
        rows, kappas = [], paper.KAPPAS.get(round.task_name, {})
        for group, found in sorted(groups.items(), key=lambda each: not each[0]):
            cells: list[Cell] = [group or "All, pooled", count(max(found[key].items for key in columns))]
            for each in (found[key] for key in columns):
                cells.append(estimate(asdict(each.estimate) if each.estimate else None, link=f"{items}?{each.query}"))
            page, votes = (sources.url(name, round.pk, group=group) for name in ("report", "items"))
            source = Source("" if round.closed_at else PROVISIONAL, None, page, votes)
            rows.append(Row([*cells, f"{kappas[group]:.2f}" if group in kappas else ""], source))
        note = f"Blind votes of “{round}”{'' if round.closed_at else ', which is still open'}. A dash is undefined."
        if (mean := groups[""].get(("agreement", "mean_fleiss_kappa"))) and mean.estimate:
            note += f" The mean of the traits' kappas is {mean.estimate.value:.2f}."
        header = [round.task.grouped_by.capitalize(), "Items", *(COLUMNS[key] for key in columns), "Paper"]
        name, note = f"agreement-{round.task_name}", note + PUBLISHED.get(round.task_name, "")
        yield Table(
            name, f"Agreement: {round.task.title.lower()}", note, header, rows, COUNTERPARTS.get(round.task_name, "")
        )
