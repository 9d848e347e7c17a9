"""Experts' votes flow back into the study as provisional, audited or stale. The raters here are simulated."""

import pytest

from annotation.queue import next_assignment
from annotation.rounds import set_closed
from annotation.tasks import FACET_LABELLING, JUDGE_AUDIT, JUDGE_RELIABILITY, NONE, VALID
from annotation.voting import Ballot, cast_vote
from studies.exports import DATASETS
from studies.reviews import open_review
from tests.jobs import TINY_CHAIN, drain, finish, load_small_corpus, load_text, run_tiny_chain
from workers.agenda import run_everything
from workers.current import current_runs, standings


@pytest.fixture
def runs(cast, tmp_path, tiny_model):
    load_small_corpus(cast.study, tmp_path)
    return run_tiny_chain(cast.study, tiny_model())


def review(cast, task, answer, **values):
    round = open_review(study=cast.study, task=task, values=values, by=cast.admin)
    for reviewer in cast.reviewers[:3]:
        while seat := next_assignment(round=round, reviewer=reviewer):
            choice = next(
                each for each in task.choices(seat.item.content.body, False) if each.label == answer(seat.item)
            )
            cast_vote(assignment=seat, ballot=Ballot(choice, round.guideline))
    return round


def judged(study, *names):
    return {tuple(row[name] for name in names) for row in DATASETS["features"](study) if row["judge_label"]}


def test_a_feature_is_audited_only_when_votes_stand_behind_both_gates(cast, runs, client):
    review(cast, JUDGE_RELIABILITY, lambda item: VALID)
    assert judged(cast.study, "status", "label", "label_source") == {("provisional", VALID, "majority")}
    review(cast, FACET_LABELLING, lambda item: item.system_label)
    assert judged(cast.study, "status") == {("audited",)}
    assert {(row["status"], row["label_source"]) for row in DATASETS["pairs"](cast.study)} == {("audited", "majority")}
    assert not any(each.stale for each in standings(cast.study))
    client.force_login(cast.analyst)
    assert "tag provisional" not in client.get("/studies/lab/features/").text


def test_a_rejected_situation_makes_results_stale_and_one_click_reruns_only_those(cast, runs):
    pair = next(row for row in DATASETS["pairs"](cast.study) if row["trait"] == "Neuroticism")
    text = next(row["situation"] for row in DATASETS["situations"](cast.study) if row["id"] == pair["situation_id"])
    review(cast, FACET_LABELLING, lambda item: NONE if item.title == text else item.system_label)
    assert [each.stage.name for each in standings(cast.study) if each.stale] == ["retrieve", "probe", "judge"]
    assert judged(cast.study, "status") == {("stale",)}

    run_everything(study=cast.study, by=cast.admin, stale_only=True)
    drain()
    now = current_runs(cast.study)
    assert now["saes"] == runs["train_sae"] and now["verdicts"] != runs["judge"]
    assert now["families"].summary["reused"] >= 6  # Extraversion's replies were not generated again
    assert (
        dict(judged(cast.study, "trait", "pairs"))["Neuroticism"]
        < dict(judged(cast.study, "trait", "pairs"))["Extraversion"]
    )
    assert runs["retrieve"].candidates.exists() and not any(each.stale for each in standings(cast.study))


def test_votes_follow_unchanged_replies_into_a_rerun(cast, runs):
    set_closed(round=review(cast, JUDGE_RELIABILITY, lambda item: VALID), closed=True, by=cast.admin)
    finish(cast.study, "probe", **TINY_CHAIN["probe"] | {"top": 3})
    finish(cast.study, "judge")
    assert judged(cast.study, "rank", "label_source") == {(1, "majority"), (2, "majority"), (3, "model")}
    again = open_review(study=cast.study, task=JUDGE_RELIABILITY, values={}, by=cast.admin)
    assert sorted(again.items.values_list("outcome", flat=True)) == [""] * 2 + [VALID] * 4


def test_an_audit_takes_all_that_the_judge_kept_and_a_share_of_the_rest(cast, runs):
    runs["judge"].verdicts.update(selected=False)
    runs["judge"].verdicts.filter(candidate__trait__name="Extraversion").update(selected=True)
    round = open_review(study=cast.study, task=JUDGE_AUDIT, values={"rejected_share": 0.5}, by=cast.admin)
    assert sorted(round.items.values_list("group", "system_label")) == [
        *[("Extraversion", "valid")] * 2,
        ("Neuroticism", "invalid"),
    ]
    assert round.population == {"Extraversion": {"valid": 2}, "Neuroticism": {"invalid": 2}}


def test_rows_without_a_facet_keep_the_experts_decisions_and_are_kept_by_any_facet(cast, tmp_path):
    load_text(cast.study, "pairs", "trait,facet,clause,high,low\nExtraversion,Warmth,Alone,a b,c d", tmp_path)
    set_closed(round=review(cast, FACET_LABELLING, lambda item: NONE), closed=True, by=cast.admin)
    load_text(cast.study, "pairs", "trait,clause,high,low\nExtraversion,At a party,e f,g h", tmp_path)
    assert [row["status"] for row in DATASETS["pairs"](cast.study)] == ["rejected", "provisional"]
    review(cast, FACET_LABELLING, lambda item: "Gregariousness")
    assert [row["status"] for row in DATASETS["pairs"](cast.study)] == ["rejected", "audited"]


def test_a_run_that_names_a_trait_by_a_lost_alias_is_stale_and_not_an_error(cast, runs):
    cast.study.traits.filter(name="Extraversion").update(also_called="Surgency")
    finish(cast.study, "retrieve", **TINY_CHAIN["retrieve"], traits="Surgency")
    cast.study.traits.update(also_called="")
    assert any("no trait “Surgency”" in each.stale for each in standings(cast.study))
