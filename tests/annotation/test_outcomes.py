"""What each task's votes add up to."""

import pytest

from annotation.models import Assignment
from annotation.outcomes import decisions
from annotation.rounds import set_closed
from annotation.tasks import FACET_LABELLING, JUDGE_AUDIT, JUDGE_RELIABILITY, TRIPLET_VALIDATION
from tests.annotation.reviewing import Tab, feature, start, state, triplet, vote_all


@pytest.mark.parametrize(
    ("task", "labels", "expected"),
    [
        (FACET_LABELLING, "Warmth Activity Warmth", ("decided", "Warmth", "majority")),
        (FACET_LABELLING, "Warmth Warmth", ("open", "", "")),
        (FACET_LABELLING, "none none Warmth", ("decided", "none", "majority")),
        (FACET_LABELLING, "Warmth Activity Assertiveness", ("decided", "none", "majority")),
        (JUDGE_AUDIT, "valid", ("decided", "valid", "expert")),
        (JUDGE_AUDIT, "invalid", ("escalated", "", "")),
        (JUDGE_AUDIT, "unsure", ("escalated", "", "")),
        (JUDGE_RELIABILITY, "invalid invalid invalid", ("decided", "invalid", "majority")),
        (JUDGE_RELIABILITY, "valid valid invalid", ("discussion", "", "")),
        (JUDGE_RELIABILITY, "unsure unsure unsure", ("discussion", "", "")),
        (TRIPLET_VALIDATION, "b a b", ("decided", "b", "majority")),
    ],
)
def test_blind_votes_give_the_tasks_outcome(cast, task, labels, expected):
    round = start(cast, task)
    vote_all(cast.reviewers, round, *labels.split())
    assert state(round) == expected


@pytest.mark.parametrize(("label", "cases"), [("invalid", 0), ("valid", 1)])
def test_a_rejected_feature_goes_to_a_panel_only_if_the_auditor_disagrees(cast, label, cases):
    audit = start(cast, JUDGE_AUDIT, [feature(0, judge="invalid")])
    vote_all(cast.reviewers, audit, label)
    assert audit.arbitration.items.count() == cases


def test_sides_are_random_and_recorded_and_a_vote_names_the_persona(cast):
    tab = Tab(cast.reviewers[0], start(cast, TRIPLET_VALIDATION, 30))
    while seat := tab.seat:
        positive_is_left = tab.html.index("I stay too.") < tab.html.index("I leave.")
        assert positive_is_left == ((seat.item.system_label == "a") != seat.swapped)
        tab.send(0 if positive_is_left else 1)
    seats = list(Assignment.objects.select_related("item"))
    assert {seat.swapped for seat in seats} == {False, True}
    assert [seat.blind_label for seat in seats] == [seat.item.system_label for seat in seats]


def test_a_triplets_stored_order_does_not_tell_the_answer():
    assert 70 < sum(triplet(number).system_label == "a" for number in range(200)) < 130


def test_a_decision_follows_a_changed_vote_and_stays_in_its_study(cast):
    round = start(cast)
    tabs = vote_all(cast.reviewers, round, "Warmth", "Warmth", "Activity")
    assert [each.label for each in decisions(cast.study, [FACET_LABELLING]).values()] == ["Warmth"]
    tabs[0].look("undo").vote("Activity")
    assert decisions(cast.study, [FACET_LABELLING])[round.items.get().content_id].label == "Activity"
    assert decisions(cast.other, [FACET_LABELLING]) == {}


def test_a_majority_outranks_a_later_single_expert(cast):
    first = start(cast, JUDGE_RELIABILITY)
    vote_all(cast.reviewers, first, "invalid", "invalid", "invalid")
    set_closed(round=first, closed=True, by=cast.admin)
    vote_all(cast.reviewers[3:], start(cast, JUDGE_AUDIT, carry_votes=False), "valid")
    (decision,) = decisions(cast.study, [JUDGE_AUDIT, JUDGE_RELIABILITY]).values()
    assert (decision.label, decision.source) == ("invalid", "majority")
