"""Who gets which item, and what they are told when there is none."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation import queue
from annotation.rounds import set_closed
from annotation.tasks import JUDGE_AUDIT, JUDGE_RELIABILITY
from tests.annotation.reviewing import Tab, final_votes, let_leases_end, start, vote_all

FINISHED, WAITING = "You have finished", "Waiting for others"


def test_a_second_tab_shows_the_same_item_and_renews_its_lease(cast):
    round = start(cast, JUDGE_AUDIT, 2)
    seat = Tab(cast.reviewers[0], round).seat
    let_leases_end()
    assert Tab(cast.reviewers[0], round).seat == seat
    assert Tab(cast.reviewers[1], round).seat.item != seat.item


def test_a_reviewer_waits_while_others_hold_the_seats_and_gets_one_whose_lease_ends(cast):
    round = start(cast)
    tabs = [Tab(user, round) for user in cast.reviewers[:4]]
    assert FINISHED in tabs[0].vote("Warmth").html
    assert WAITING in tabs[3].look().html
    let_leases_end()
    assert FINISHED in tabs[3].look().vote("Warmth").html


def test_a_reviewer_who_was_not_needed_has_finished(cast):
    round = start(cast)
    vote_all(cast.reviewers, round, "none", "none", "none")
    assert FINISHED in Tab(cast.reviewers[3], round).html


def test_a_panel_member_waits_until_the_panel_has_decided(cast):
    tabs = vote_all(cast.reviewers, start(cast, JUDGE_RELIABILITY), "valid", "valid", "invalid")
    assert WAITING in tabs[0].html
    final_votes(tabs, "valid", "valid", "valid")
    assert WAITING in tabs[0].html
    assert FINISHED in tabs[0].look().html


def test_arbitration_waits_while_its_audit_may_still_send_cases(cast):
    audit = start(cast, JUDGE_AUDIT)
    tab = Tab(cast.reviewers[1], audit.arbitration)
    assert WAITING in tab.html
    vote_all(cast.reviewers, audit, "valid")
    assert FINISHED in tab.look().html


def test_blind_votes_come_before_discussions(cast):
    tabs = vote_all(cast.reviewers, start(cast, JUDGE_RELIABILITY, 2), "valid", "valid", "invalid")
    assert tabs[2].phase == "blind"
    assert tabs[2].vote("valid").phase == "final"


def test_items_behind_a_carried_vote_are_counted_and_offered(cast, monkeypatch):
    monkeypatch.setattr(queue, "COUNT_LIMIT", 5)
    user, first = cast.reviewers[0], start(cast, drafts=8)
    tab = Tab(user, first)
    assert "over 5" in tab.html
    for _ in range(4):
        tab.send("skip").vote("none")
    set_closed(round=first, closed=True, by=cast.admin)
    tab = Tab(user, start(cast, drafts=8))
    for left in (4, 3, 2, 1):
        assert f"<strong>{left}</strong> left" in tab.html
        tab.vote("none")
    assert FINISHED in tab.html


def test_a_round_trip_takes_as_many_queries_in_a_large_round_as_in_a_small_one(cast, monkeypatch):
    monkeypatch.setattr(queue, "COUNT_LIMIT", 5)
    counts = []
    for size in (10, 300):
        round = start(cast, drafts=size, carry_votes=False)
        send = Tab(cast.reviewers[0], round).request(0)
        with CaptureQueriesContext(connection) as queries:
            send()
        counts.append(len(queries))
        set_closed(round=round, closed=True, by=cast.admin)
    assert counts[0] == counts[1]
