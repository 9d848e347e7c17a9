import json

import pytest
from django.urls import reverse

from accounts.models import Membership, User
from annotation import panels, rounds
from annotation.models import Vote
from annotation.outcomes import decisions
from annotation.reports.report import all_figures, pseudonym
from annotation.tasks import FACET_LABELLING, JUDGE_AUDIT, NATURALNESS, TASKS, Draft
from pipeline.agreement import raters
from pipeline.agreement.files import read_ratings
from pipeline.errors import TriadError
from pipeline.streams import json_lines
from studies.exports import DATASETS
from studies.reviews import REVIEWS, Review, RoundParams, open_review
from tests.annotation.reviewing import client_of, feature, start, triplet, url, vote_all
from tests.jobs import load_text

SITUATIONS = "id,situation,trait,facet\nS1,A party.,Extraversion,Warmth\nS2,A queue.,Extraversion,Warmth\n"
VOTES = """item,rater,label
S1,Ann,Warmth
S1,Bo,Warmth
S1,Cy,none
S2,Ann,Activity
S2,Bo,Activity
S2,Cy,Activity
"""


@pytest.fixture
def study(cast, tmp_path):
    load_text(cast.study, "situations", SITUATIONS, tmp_path)
    return cast.study


@pytest.fixture
def send(study, tmp_path):
    return lambda text, **options: load_text(study, "votes", text, tmp_path, **options)


def labels(study):
    return [(row["status"], row["expert_facet"], row["label_source"]) for row in DATASETS["situations"](study)]


def test_imported_votes_decide_and_are_reported_under_their_source(study, send, cast, tmp_path):
    assert send(VOTES, values={"source": "Qualtrics"}).added == 6
    assert labels(study) == [("audited", "Warmth", "imported"), ("rejected", "Activity", "imported")]
    round = rounds.rounds_of(study).get()
    kappa = next(each for each in all_figures(round, pseudonym) if each.statistic == "fleiss_kappa")
    expected = raters.agreement(read_ratings(tmp_path / "votes.csv"), seed=0).coefficients["fleiss_kappa"]
    assert kappa.estimate.value == pytest.approx(expected.value) == pytest.approx(5 / 11)
    for user in (cast.admin, cast.analyst):
        pages = [url(name, round) for name in ("round", "report", "report-reviewers", "items")]
        for page in (*pages, url("item", round, round.items.first().pk), reverse("rounds", args=["lab"])):
            text = client_of(user).get(page).text
            assert "imported from Qualtrics" in text and (user == cast.admin or "Ann [" not in text)
    assert "Ann [imported: Qualtrics]" in client_of(cast.admin).get(url("round", round)).text


def test_a_rater_gets_no_login_and_is_never_taken_for_a_member(study, send, cast):
    members = Membership.objects.count()
    send("item,rater,label\nS1,rater0,Warmth")
    rater = User.objects.get(assignments__isnull=False)
    assert rater != cast.reviewers[0] and not rater.is_active and not rater.has_usable_password()
    assert Membership.objects.count() == members


def test_votes_cast_in_triad_stay_apart_and_outrank_imported_ones(study, send, cast):
    send(VOTES)
    round = open_review(study=study, task=FACET_LABELLING, values={}, by=cast.admin)
    assert not round.assignments.exists()
    vote_all(cast.reviewers, round, "none", "none", "none")
    send("item,rater,label\nS1,Di,Warmth\nS2,Di,Activity")
    assert sorted(each.source for each in decisions(study, [FACET_LABELLING]).values()) == ["imported", "majority"]


def test_an_imported_round_can_be_changed_only_by_an_import(study, send, cast):
    send(VOTES)
    round = rounds.rounds_of(study).get()
    for change in (
        lambda: rounds.set_closed(round=round, closed=False, by=cast.admin),
        lambda: rounds.revise_guideline(round=round, text="New.", by=cast.admin),
        lambda: panels.reseat(item=round.items.first(), leaving=None, joining=cast.reviewers[0], by=cast.admin),
    ):
        with pytest.raises(TriadError, match="cast elsewhere"):
            change()


def test_a_file_a_rater_adds_up_to_one_round_and_a_repeat_adds_nothing(study, send):
    for rater, label in (("Ann", "friendliness"), ("Bo", "WARMTH"), ("Cy", "None of these")):
        assert labels(study)[0][0] == "provisional"
        assert send(f"situation,vote\n a  PARTY. ,{label}", values={"rater": rater}).added == 1
    assert labels(study)[0] == ("audited", "Warmth", "imported")
    again, stored = send("item,rater,label\nS1,ann,Warmth"), Vote.objects.count()
    assert (again.added, again.skipped, Vote.objects.count()) == (0, 1, stored)
    assert [row["label"] for row in DATASETS["votes"](study)] == ["Warmth", "Warmth", "none"]


def test_a_changed_vote_needs_replace(study, send):
    send(VOTES)
    changed = VOTES.replace("S1,Bo,Warmth", "S1,Bo,none").replace("S2,Cy,Activity\n", "")
    assert [each["line"] for each in send(changed).problems] == [3]
    outcome = send(changed, replace=True)
    assert (outcome.added, outcome.updated, outcome.retired) == (0, 1, 1)
    assert labels(study) == [("rejected", "none", "imported"), ("provisional", "", "import")]


def test_each_bad_vote_is_named_and_nothing_is_written(study, send, tmp_path):
    load_text(study, "situations", "id,situation,trait\nS2,A queue.,Openness", tmp_path)
    rows = ["S1,Ann,Warmth,,", "S9,Ann,Warmth,,", "S2,Ann,Warmth,,", "S1,Bo,Ideas,,", "S1,Ann,none,,", "S1,,none,,"]
    rows += ["S1,Cy,none,tasting,", "S1,Di,none,,03/04/2026", "S1,Ed,none,judge_audit,"]
    problems = send("\n".join(["item,rater,label,task,created_at", *rows])).problems
    causes = ["no item “S9”", "“trait”", "not a label", "already has", "is empty", "no task", "2026-01-31", "judged"]
    assert [each["line"] for each in problems] == list(range(3, 11))
    assert all(cause in each["problem"] for cause, each in zip(causes, problems, strict=True))
    assert not study.rounds.exists() and not User.objects.filter(is_active=False).exists()


def test_label_studios_export_gives_annotations_but_no_skips_or_predictions(study, send):
    def annotation(by, choice, **more):
        result = [{"from_name": "facet", "type": "choices", "value": {"choices": [choice]}}]
        result += [{"from_name": "why", "type": "textarea", "value": {"text": ["Hard."]}}]
        return {"completed_by": by, "result": result, "lead_time": 2.5, "updated_at": "2026-01-31T14:05:00.5Z", **more}

    said = [annotation(1, "Warmth"), annotation({"id": 2}, "Activity"), annotation(3, "none", was_cancelled=True)]
    data = {"situation": "A party.", "label": "Activity", "facet": "Activity", "source": "model-written"}
    tasks = [
        {"id": 7, "data": data, "annotations": said, "predictions": [annotation(None, "none")]},
        {"id": 8, "data": {"situation": "Not in the study."}, "annotations": []},
    ]
    assert send(json.dumps(tasks)).added == 2
    assert rounds.rounds_of(study).get().imported_from == "Label Studio"
    votes = [(row["label"], row["comment"], row["seconds"], row["created_at"].day) for row in DATASETS["votes"](study)]
    assert votes == [("Warmth", "Hard.", 2.5, 31), ("Activity", "Hard.", 2.5, 31)]


def test_triads_export_gives_the_deciding_round_and_counts_what_has_no_item_here(study, cast, tmp_path):
    for reviewers in (cast.reviewers[:3], cast.reviewers[3:4]):
        round = open_review(study=study, task=FACET_LABELLING, values={"carry_votes": False}, by=cast.admin)
        vote_all(reviewers, round, "Warmth", "Warmth", "none")
        rounds.set_closed(round=round, closed=True, by=cast.admin)
    vote_all(cast.reviewers, start(cast, JUDGE_AUDIT), "valid")
    text = "".join(json_lines(DATASETS["votes"](study)))
    with pytest.raises(TriadError, match="has none of these items"):
        load_text(cast.other, "votes", text, tmp_path)
    load_text(cast.other, "situations", SITUATIONS, tmp_path)
    outcome = load_text(cast.other, "votes", text, tmp_path)
    assert (outcome.added, outcome.skipped) == (3, 1) and "votes on judge_audit were left out" in outcome.notes[-1]
    assert [each[:2] for each in labels(cast.other)] == [each[:2] for each in labels(study)]
    assert rounds.rounds_of(cast.other).get().imported_from == "Triad export"


def offer(monkeypatch, task, drafts):
    monkeypatch.setitem(REVIEWS, task.name, Review(task, "", RoundParams, lambda study: drafts))


def test_an_audit_is_settled_by_its_imported_panel(study, send, monkeypatch):
    offer(monkeypatch, JUDGE_AUDIT, [feature(number) for number in range(3)])
    rows = [f"Feature {at},Ann,{label},judge_audit," for at, label in enumerate(["valid", "invalid", "unsure"])]
    rows += [f"Feature 1,{name},invalid,arbitration,{phase}" for phase in ("blind", "final") for name in "XYZ"]
    assert send("\n".join(["item,rater,label,task,phase", *rows])).added == 9
    audit = rounds.rounds_of(study).get(parent=None)
    assert list(audit.items.values_list("outcome", "source")) == [
        ("valid", "imported"),
        ("invalid", "imported"),
        ("", ""),
    ]
    assert len(all_figures(audit, pseudonym)) > 3
    with pytest.raises(TriadError, match="as judge_reliability"):
        send("item,rater,label,task\nFeature 0,Bo,valid,judge_audit")


def test_any_review_takes_votes_by_its_own_labels(study, send, monkeypatch):
    offer(monkeypatch, task := TASKS["triplet_validation"], [triplet(0)])
    send("item,rater,label\n" + "".join(f"Triplet 0,{name},B\n" for name in "XYZ"), values={"task": task.title})
    assert [each.label for each in decisions(study, [task]).values()] == ["b"]


def test_a_rating_is_read_as_a_number_with_its_sign(study, send, monkeypatch):
    offer(
        monkeypatch, NATURALNESS, [Draft({"turns": [method]}, "Point 1", method) for method in ("linear", "geodesic")]
    )
    header, task = "item,method,rater,rating\n", {"task": "naturalness"}
    assert len(send(header + "Point 1,linear,X,-1\nPoint 1,linear,Y,3.5", values=task).problems) == 2
    send(header + "Point 1,Linear,X,4.0\nPoint 1,linear,Y,4\nPoint 1,linear,Z,Fully", values=task)
    assert [row["label"] for row in DATASETS["votes"](study)] == ["4", "4", "5"]
