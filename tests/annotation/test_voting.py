"""Voting, undo, skip, comments, time, and requests that come twice or late."""

import time

import pytest

from annotation.models import Event, Vote
from annotation.rounds import set_closed
from benchmarks.web import ballot_on
from tests.annotation.reviewing import Tab, let_leases_end, start, state, url, vote_all


@pytest.fixture
def tab(cast):
    return Tab(cast.reviewers[0], start(cast, drafts=3))


def test_a_repeated_request_makes_one_vote_and_shows_the_same_next_item(tab):
    send = tab.request(0, comment="Clear.")
    assert ballot_on(send().text)[0] == ballot_on(send().text)[0]
    assert list(Vote.objects.values_list("label", "comment")) == [("Warmth", "Clear.")]


def test_a_delayed_retry_does_not_undo_a_changed_mind(tab):
    seat, send = tab.seat, tab.request(0)
    send()
    tab.look("undo").vote("Activity")
    send()
    seat.refresh_from_db()
    assert (seat.blind_label, Vote.objects.count()) == ("Activity", 2)


def test_a_changed_mind_is_a_new_row_that_supersedes_the_old(tab):
    tab.vote("Warmth").look("undo").vote("Activity").look("undo").vote("Warmth")
    votes = list(Vote.objects.order_by("pk"))
    assert [vote.label for vote in votes] == ["Warmth", "Activity", "Warmth"]
    assert [vote.supersedes for vote in votes] == [None, *votes[:2]]


def test_undo_walks_back_and_then_returns_to_the_open_item(tab):
    first, second, third = tab.seat, tab.vote("Warmth", comment="Mine").seat, tab.vote("none").seat
    assert tab.look("undo").seat == second
    assert tab.look("undo", before=second.pk).seat == first
    assert "Mine</textarea>" in tab.html
    assert tab.send("skip").seat == third
    assert "no earlier vote" in tab.look("undo", before=first.pk).html
    assert Vote.objects.count() == 2


def test_a_skip_is_no_label_and_passes_the_seat_on(cast):
    round = start(cast)
    skipper = Tab(cast.reviewers[0], round).send("skip", comment="I wrote this one.")
    assert skipper.seat is None
    assert not Vote.objects.exists()
    assert Event.objects.filter(actor=skipper.user, text="Skipped. I wrote this one.").exists()
    vote_all(cast.reviewers[1:], round, "none", "none", "none")
    assert state(round)[0] == "decided"


def test_skipped_items_come_back_on_request(tab):
    skipped = tab.seat
    tab.send("skip").vote("none").vote("none").client.post(url("review", tab.round))
    assert tab.look().seat == skipped


@pytest.mark.parametrize(("ago", "seconds"), [(42, 42), (-500, 0), (10**6, 30 * 60)])
def test_time_per_item_runs_from_when_it_was_shown_and_is_capped_by_the_lease(tab, ago, seconds):
    tab.vote("Warmth", shown=time.time() - ago)
    assert Vote.objects.get().seconds == pytest.approx(seconds, abs=5)


def test_a_vote_after_the_lease_has_passed_on_is_not_a_fourth_and_its_author_is_told(cast):
    round = start(cast)
    slow = Tab(cast.reviewers[0], round)
    let_leases_end()
    vote_all(cast.reviewers[1:], round, "Warmth", "Warmth", "none")
    assert "passed to another reviewer" in slow.vote("Activity", comment="Back from lunch.").html
    assert sorted(Vote.objects.values_list("label", flat=True)) == ["Warmth", "Warmth", "none"]
    assert "Back from lunch." in Event.objects.latest("pk").text


def test_a_late_vote_counts_if_its_seat_is_still_free(cast):
    round = start(cast)
    slow = Tab(cast.reviewers[0], round)
    let_leases_end()
    vote_all(cast.reviewers[1:], round, "Warmth", "none")
    assert "not counted" not in slow.vote("Warmth").html
    assert state(round) == ("decided", "Warmth", "majority")


def test_a_closed_round_takes_no_vote(cast, tab):
    set_closed(round=tab.round, closed=True, by=cast.admin)
    assert "not counted" in tab.vote("Warmth").html
    assert "This round is closed" in tab.html
    assert not Vote.objects.exists()


@pytest.mark.parametrize(
    "fields",
    [
        {"action": "4"},
        {"action": "-1"},
        {"action": "skip\n"},
        {"phase": "third"},
        {"shown": "nan"},
        {"guideline": 10**30},
        {"comment": "x" * 5001},
        {"comment": "a\0b"},
    ],
    ids=lambda fields: repr(fields)[:24],
)
def test_a_malformed_ballot_is_refused_with_a_reason(tab, fields):
    response = tab.request(**{"action": 0} | fields)()
    assert (response.status_code, response["Content-Type"]) == (400, "text/plain")
    assert not Vote.objects.exists()


def test_voting_works_without_javascript(tab):
    path, hidden = ballot_on(tab.html)
    assert tab.client.post(path, hidden | {"action": 1}).url == url("review", tab.round)
    assert Vote.objects.get().label == "Activity"
