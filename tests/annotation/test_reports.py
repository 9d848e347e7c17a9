"""A round's report: its numbers, its three forms, and the items behind each figure."""

import csv
import io
import random
import re
from html import unescape

import pytest
from django.test import Client
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from accounts.tokens import issue_token
from annotation import panels
from annotation.models import Assignment, Item
from annotation.outcomes import resolve
from annotation.reports.report import all_figures, pseudonym
from annotation.rounds import per_group, set_gold
from annotation.tasks import FACET_LABELLING, JUDGE_AUDIT, JUDGE_RELIABILITY, TRIPLET_VALIDATION
from tests.annotation.reviewing import (
    Tab,
    client_of,
    feature,
    final_votes,
    situation,
    start,
    triplet,
    url,
    vote_all,
)

GROUPS = ("Extraversion", "Openness & more")


def figure(round, section, statistic, group="", **names):
    wanted = {"section": section, "statistic": statistic, "group": group} | names
    (found,) = (each for each in all_figures(round, pseudonym) if wanted.items() <= vars(each).items())
    return found


def fill(round, users, labels_of):
    """Writes blind votes straight into the seats, for rounds too large to click through."""
    items, seats = list(round.items.all()), []
    for item in items:
        own = [
            Assignment(round=round, item=item, reviewer=users[slot], slot=slot, state="voted", blind_label=label)
            for slot, label in enumerate(labels_of(item))
        ]
        resolve(round.task, item, own)
        seats += own
    Assignment.objects.bulk_create(seats)
    Item.objects.bulk_update(items, ["free", "status", "outcome", "source"])


def test_kappa_matches_statsmodels_per_trait_pooled_and_as_a_mean(cast):
    round, generator = start(cast, drafts=[situation(n, group=GROUPS[n % 2]) for n in range(60)]), random.Random(0)
    said = {item: generator.choices(["Warmth", "Activity", "none"], [5, 2, 1], k=3) for item in round.items.all()}
    fill(round, cast.reviewers, said.get)
    expected = {
        group: fleiss_kappa(aggregate_raters([said[item] for item in said if group in ("", item.group)])[0])
        for group in ("", *GROUPS)
    }
    for group, kappa in expected.items():
        assert figure(round, "agreement", "fleiss_kappa", group).estimate.value == pytest.approx(kappa)
    mean = figure(round, "agreement", "mean_fleiss_kappa").estimate.value
    assert mean == pytest.approx(sum(expected[group] for group in GROUPS) / 2)


def paper_audit(cast, rejections, missed):
    """723 candidates, of which the judge kept 286 and experts 103 of those. Some of the 437 others are audited."""
    drafts = [feature(number, "valid" if number < 286 else "invalid") for number in range(723)]
    round = start(cast, JUDGE_AUDIT, drafts, sample=per_group(lambda label, n: n if label == "valid" else rejections))
    valid = {
        *round.items.filter(system_label="valid")[:103],
        *round.items.filter(system_label="invalid")[:missed],
    }
    fill(round, cast.reviewers, lambda item: ["valid" if item in valid else "invalid"])
    return round


def test_the_judges_figures_are_the_papers_on_the_papers_counts(cast):
    audit = paper_audit(cast, 437, 35)
    values = [figure(audit, "judge", name).estimate.value for name in ("precision", "recall", "cohen_kappa")]
    assert (round(values[0], 3), round(values[1], 3), round(values[2], 2)) == (0.360, 0.746, 0.31)


def test_a_sample_of_rejections_is_weighted_by_its_rate(cast):
    audit = paper_audit(cast, 100, 8)
    missed = figure(audit, "judge_table", "weighted_count", of="invalid", against="valid")
    assert (missed.items, missed.estimate.value) == (8, pytest.approx(8 * 4.37))
    recall = figure(audit, "judge", "recall").estimate
    assert recall.value == pytest.approx(103 / 138, abs=0.001)  # unweighted, it would be 103 / 111
    assert recall.low < recall.value < recall.high < 103 / 111
    assert figure(audit, "judge", "cohen_kappa").estimate.value == pytest.approx(0.31, abs=0.005)


def test_without_audited_rejections_recall_is_undefined_and_not_perfect(cast):
    audit = paper_audit(cast, 0, 0)
    recall = figure(audit, "judge", "recall")
    assert recall.estimate is None
    assert "rejected" in recall.undefined
    assert figure(audit, "judge", "precision").estimate.value == pytest.approx(103 / 286)


def test_kappa_is_taken_before_discussion_and_the_judge_is_scored_after_it(cast):
    round = start(cast, JUDGE_RELIABILITY)
    final_votes(vote_all(cast.reviewers, round, "valid", "valid", "invalid"), "invalid", "invalid", "invalid")
    assert figure(round, "agreement", "raw_agreement").estimate.value == pytest.approx(1 / 3)
    raw = [figure(round, "discussion", "raw_agreement", of=f"{when} discussion") for when in ("before", "after")]
    assert [each.estimate.value for each in raw] == pytest.approx([1 / 3, 1])
    assert "one category" in figure(round, "discussion", "fleiss_kappa", of="after discussion").undefined
    assert figure(round, "judge", "precision").estimate.value == 0


def test_triplets_are_scored_per_vote_and_per_majority(cast):
    round, hits = start(cast, TRIPLET_VALIDATION, 4), iter([3, 2, 2, 1])

    def labels(item):
        return ([item.system_label] * next(hits) + ["b" if item.system_label == "a" else "a"] * 3)[:3]

    fill(round, cast.reviewers, labels)
    assert figure(round, "system", "per_vote").estimate.value == pytest.approx(8 / 12)
    assert figure(round, "system", "per_majority").estimate.value == pytest.approx(3 / 4)


def test_only_last_votes_count_and_gold_items_and_skips_do_not(cast):
    round = start(cast, drafts=2)
    set_gold(item=round.items.first(), label="Warmth", by=cast.admin)
    first, second, third = vote_all(cast.reviewers, round, "Warmth", "none", "Activity")
    first.vote("none").look("undo").vote("Activity")
    second.vote("Activity")
    third.send("skip")
    raw = figure(round, "agreement", "raw_agreement")
    assert (raw.estimate.value, raw.items) == (1, 1)
    gold = [figure(round, "gold", "gold_accuracy", of=pseudonym(tab.user.pk)) for tab in (first, second)]
    assert [each.estimate.value for each in gold] == [1, 0]


def untidy_round(cast, task):
    """Stopped midway, with gold, skips, items the system never labelled, and a reseated panel."""
    generator = random.Random(3)
    make = {
        FACET_LABELLING: lambda n: situation(n, ("Warmth", "Activity", "")[n % 3], GROUPS[n % 2]),
        TRIPLET_VALIDATION: triplet,
    }.get(task, lambda n: feature(n, ("valid", "invalid", "valid", "invalid", "")[n % 5], GROUPS[n % 2]))
    round = start(cast, task, [make(number) for number in range(14)])
    gold = round.items.first()
    set_gold(item=gold, label=task.choices(gold.content.body, False)[0].label, by=cast.admin)
    rounds = [round, round.arbitration] if task.escalates_to else [round]
    for each in rounds:
        tabs = [Tab(user, each) for user in cast.reviewers[:4]]
        for _ in range(4 if each.task.seats == 1 else 5 if each.parent_id else 9):
            for tab in tabs:
                if tab.look().seat:
                    buttons = len(re.findall(r'name="action" value="\d', tab.html))
                    tab.send(generator.choice([0, "skip", *range(buttons), 0, 1]))
        if panel := each.items.filter(status="discussion").first():
            leaver = panel.assignments.filter(state="voted").first().reviewer
            panels.reseat(item=panel, leaving=leaver, joining=cast.reviewers[4], by=cast.admin)
            Tab(cast.reviewers[4], each).vote("valid")
            for seat in panel.assignments.filter(state="voted"):
                Tab(seat.reviewer, each).look("seat", seat.pk).vote("invalid")
    return rounds


@pytest.mark.parametrize(
    "task", [FACET_LABELLING, JUDGE_AUDIT, JUDGE_RELIABILITY, TRIPLET_VALIDATION], ids=lambda task: task.name
)
def test_every_figure_links_to_exactly_its_items(cast, task):
    client = client_of(cast.analyst)
    for round in untidy_round(cast, task):
        claims = {(each.query, each.items) for each in all_figures(round, pseudonym)}
        listed = {query: client.get(f"{url('items', round)}?{query}").context["page"] for query, _ in claims}
        assert claims == {(query, page.paginator.count) for query, page in listed.items()}
        assert len({number for _, number in claims}) > 2
        paths = (url("report", round), url("report-reviewers", round), url("report-reviewers", round) + "?pairs=1")
        pages = "".join(client.get(path).text for path in paths)
        linked = {unescape(query) for query in re.findall(r'/items/\?([^"]+)"', pages)}
        assert linked
        assert linked <= listed.keys()


def test_the_page_json_and_csv_give_the_same_figures(cast):
    (round,), client = untidy_round(cast, FACET_LABELLING), client_of(cast.admin)
    figures = client.get(url("report-file", round, "json")).json()["figures"]
    text = b"".join(client.get(url("report-file", round, "csv")).streaming_content).decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [float(row["value"]) if row["value"] else None for row in rows] == [each["value"] for each in figures]
    assert {"agreement", "category", "confusion", "reviewer", "pair", "gold", "system"} <= {r["section"] for r in rows}
    assert {row["group"] for row in rows} == {"all, pooled", *GROUPS}
    assert "rater0" not in text
    for group in ("", GROUPS[1]):
        kappa = figure(round, "agreement", "fleiss_kappa", group).estimate
        assert (kappa.low is None) == bool(group)  # a trait has too few items for an interval
        shown = f">{kappa.value:z.2f}<" if group else f"{kappa.low:z.2f} to {kappa.high:z.2f}"
        assert shown.replace("-", "−") in client.get(url("report", round), {"group": group}).text
    token = {"Authorization": f"Bearer {issue_token(user=cast.analyst, name='notebook')}"}
    assert Client().get("/api/v1" + url("report-file", round, "json"), headers=token).json()["figures"] == figures
    assert client.get(url("report-file", round, "xml")).status_code == 404


@pytest.mark.parametrize(
    "task", [FACET_LABELLING, JUDGE_AUDIT, JUDGE_RELIABILITY, TRIPLET_VALIDATION], ids=lambda task: task.name
)
def test_a_round_without_votes_says_why_it_has_no_figures(cast, task):
    start(cast, task)
    client = client_of(cast.admin)
    for round in cast.study.rounds.all():
        for query in ({}, {"group": "No such trait"}):
            assert "undefined" in client.get(url("report", round), query).text
            assert "Nothing to compare" in client.get(url("report-reviewers", round), query).text
        figures = client.get(url("report-file", round, "json")).json()["figures"]
        assert all(each["undefined"] for each in figures if each["value"] is None)


def test_a_filter_names_only_those_who_worked_on_the_round(cast):
    round, client = start(cast), client_of(cast.admin)
    vote_all(cast.reviewers, round, "none")
    query = {"reviewer": cast.reviewers[0].pk, "with_reviewer": cast.outsider.pk}
    page = client.get(url("items", round), query).text
    assert "rater0" in page
    assert "outsider" not in page
    assert client.get(url("items", round), {"reviewer": 10**30}).status_code == 200


def test_a_malformed_filter_is_ignored(cast):
    round = start(cast)
    query = {"reviewer": "x", "votes": "9", "status": "lost", "label": "\0", "page": "99"}
    assert len(client_of(cast.admin).get(url("items", round), query).context["page"]) == 1
