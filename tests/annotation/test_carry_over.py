"""Votes follow an item's frozen content into later rounds."""

import pytest

from annotation import panels
from annotation.models import Vote
from annotation.rounds import set_closed, set_gold
from annotation.tasks import JUDGE_AUDIT, JUDGE_RELIABILITY
from tests.annotation.reviewing import Tab, feature, final_votes, situation, start, state, vote_all


@pytest.fixture
def again(cast):
    def close_and_open(round, task=None, drafts=1, **options):
        set_closed(round=round, closed=True, by=cast.admin)
        return start(cast, task or round.task, drafts, **options)

    return close_and_open


def test_votes_carry_to_unchanged_content_only_and_name_their_original(cast, again):
    first = start(cast)
    vote_all(cast.reviewers, first, "none", "Warmth", "none")[0].look("undo").vote("Warmth", comment="On reflection")
    originals = set(Vote.objects.filter(superseded_by=None).values_list("pk", "label", "comment", "created_at"))
    third = again(again(first), drafts=[situation(0, suggested="Activity"), situation(1)])
    assert dict(third.items.values_list("title", "outcome")) == {"Situation 0.": "Warmth", "Situation 1.": ""}
    carried = Vote.objects.filter(assignment__round=third)
    assert set(carried.values_list("carried_from", "label", "comment", "created_at")) == originals


def test_a_half_done_item_needs_only_the_missing_votes(cast, again):
    first = start(cast)
    vote_all(cast.reviewers, first, "Warmth", "none")
    second = again(first)
    assert Tab(cast.reviewers[0], second).seat is None
    vote_all(cast.reviewers[2:], second, "Warmth")
    assert state(second) == ("decided", "Warmth", "majority")


def test_nothing_carries_when_declined_or_into_another_study(cast, again):
    first = start(cast)
    vote_all(cast.reviewers, first, "none", "none", "none")
    assert not again(first, carry_votes=False).assignments.exists()
    assert not start(cast, study=cast.other).assignments.exists()


def test_an_audit_carries_with_its_panel_and_their_discussion(cast, again):
    first = start(cast, JUDGE_AUDIT)
    vote_all(cast.reviewers, first, "unsure")
    tabs = vote_all(cast.reviewers[1:], first.arbitration, "valid", "valid", "invalid")
    tabs[2].send("post", comment="It loops.")
    final_votes(tabs, "invalid", "invalid", "invalid")
    second = again(first)
    assert state(second) == ("decided", "invalid", "panel")
    assert second.assignments.get().reviewer == cast.reviewers[0]
    ((said,),) = panels.threads(second.arbitration.items.get())
    assert (said[0], said[1].text) == ("rater3", "It loops.")


def test_a_carried_audit_escalates_if_the_judge_has_changed_its_verdict(cast, again):
    first = start(cast, JUDGE_AUDIT)
    vote_all(cast.reviewers, first, "valid")
    second = again(first, drafts=[feature(0, judge="invalid")])
    assert (state(second)[0], state(second.arbitration)[0]) == ("escalated", "open")


def test_final_votes_stay_behind_when_a_panel_is_broken_up(cast, again):
    first = start(cast, JUDGE_RELIABILITY)
    final_votes(vote_all(cast.reviewers, first, "invalid", "valid", "valid"), "valid", "valid", "valid")
    panel = again(first, JUDGE_AUDIT).arbitration
    assert (
        list(panel.assignments.filter(state="voted").values_list("blind_label", "final_label")) == [("valid", "")] * 2
    )
    tabs = [Tab(user, panel) for user in cast.reviewers[1:3]] + vote_all(cast.reviewers[3:], panel, "invalid")
    final_votes(tabs, "invalid", "invalid", "valid")
    assert state(panel) == ("decided", "invalid", "panel")


def test_a_member_unseated_after_the_reveal_does_not_vote_blind_again(cast, again):
    first = start(cast, JUDGE_RELIABILITY)
    leaver = vote_all(cast.reviewers, first, "valid", "valid", "invalid")[2].user
    panels.reseat(item=first.items.get(), leaving=leaver, joining=None, by=cast.admin)
    second = again(first)
    assert Tab(leaver, second).seat is None
    assert sorted(vote.label for vote in panels.blind_votes(second.items.get())) == ["invalid", "valid", "valid"]


def test_a_gold_item_stays_gold(cast, again):
    first = start(cast)
    set_gold(item=first.items.get(), label="Activity", by=cast.admin)
    vote_all(cast.reviewers, first, *["none"] * 4)
    second = again(first)
    assert (state(second), second.assignments.count()) == (("decided", "Activity", "gold"), 4)
