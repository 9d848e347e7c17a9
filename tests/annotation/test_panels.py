"""Escalation, blind votes, the reveal, discussion, final votes and reseating."""

from types import SimpleNamespace

import pytest

from annotation import panels
from annotation.models import Post, Vote
from annotation.reports.report import all_figures, pseudonym
from annotation.tasks import JUDGE_AUDIT, JUDGE_RELIABILITY
from pipeline.errors import TriadError
from tests.annotation.reviewing import Tab, client_of, final_votes, start, state, url, vote_all


@pytest.fixture
def case(cast):
    """The judge kept a feature and the auditor did not."""
    audit = start(cast, JUDGE_AUDIT)
    (auditor,) = vote_all(cast.reviewers, audit, "invalid")
    panel = audit.arbitration
    return SimpleNamespace(audit=audit, auditor=auditor, panel=panel, item=panel.items.get(), users=cast.reviewers[1:])


def test_the_auditor_is_kept_off_the_panel(case):
    assert Tab(case.auditor.user, case.panel).seat is None
    assert Tab(case.users[0], case.panel).seat.item == case.item


def test_the_panels_final_majority_decides_and_both_sets_of_votes_are_kept(case):
    tabs = vote_all(case.users, case.panel, "valid", "valid", "invalid")
    final_votes(tabs[:2], "invalid", "invalid")
    assert state(case.audit) == ("escalated", "", "")
    final_votes(tabs[2:], "valid")
    assert state(case.audit) == state(case.panel) == ("decided", "invalid", "panel")
    votes = Vote.objects.filter(assignment__round=case.panel).order_by("pk")
    assert [f"{vote.phase} {vote.label}" for vote in votes] == [
        *("blind valid", "blind valid", "blind invalid"),
        *("final invalid", "final invalid", "final valid"),
    ]


def test_an_undone_audit_withdraws_its_case_and_a_new_doubt_brings_it_back(case):
    case.auditor.look("undo").vote("valid")
    assert (state(case.audit), state(case.panel)[0]) == (("decided", "valid", "expert"), "withdrawn")
    assert Tab(case.users[0], case.panel).seat is None
    case.auditor.look("undo").vote("unsure")
    assert Tab(case.users[0], case.panel).seat.item == case.item


def test_a_panel_that_has_begun_goes_on_and_outranks_the_auditors_second_thought(case):
    tabs = vote_all(case.users, case.panel, "invalid")
    case.auditor.look("undo").vote("valid")
    tabs += vote_all(case.users[1:], case.panel, "invalid", "invalid")
    final_votes(tabs, "invalid", "invalid", "invalid")
    assert state(case.audit) == ("decided", "invalid", "panel")


def test_a_withdrawn_case_with_an_unseated_vote_stays_out_of_the_report(cast, case):
    vote_all(case.users, case.panel, "valid")
    panels.reseat(item=case.item, leaving=case.users[0], joining=None, by=cast.admin)
    case.auditor.look("undo").vote("valid")
    assert state(case.panel)[0] == "withdrawn"
    assert {figure.items for figure in all_figures(case.panel, pseudonym)} == {0}


def test_a_blind_vote_can_change_until_someone_has_seen_it(case):
    first, _ = vote_all(case.users, case.panel, "valid", "valid")
    first.look("undo").vote("unsure").look("undo")
    assert vote_all(case.users[2:], case.panel, "invalid")[0].phase == "final"
    assert "not counted" in first.vote("invalid").html
    assert [vote.label for vote in panels.blind_votes(case.item)] == ["unsure", "valid", "invalid"]


def test_no_final_vote_or_message_before_the_reveal(case):
    tab = vote_all(case.users, case.panel, "valid")[0].look("undo")
    assert tab.request("post", comment="Hello")().status_code == 400
    assert "not counted" in tab.vote("valid", phase="final").html
    assert not Post.objects.exists()
    assert not Vote.objects.filter(phase="final").exists()


def test_replies_stay_in_their_thread_and_a_double_click_posts_once(case):
    first, second, _ = (tab.look() for tab in vote_all(case.users, case.panel, "valid", "valid", "invalid"))
    send = first.request("post", comment="<b>Row 1</b>")
    send(), send()
    second.send("post", comment="Row 2").send("post", comment="Agreed", thread=Post.objects.earliest("pk").pk)
    assert [[post.text for _, post in thread] for thread in panels.threads(case.item)] == [
        ["<b>Row 1</b>", "Agreed"],
        ["Row 2"],
    ]
    assert "&lt;b&gt;Row 1" in second.html
    assert second.request("post", comment="Lost", thread=10**30)().status_code == 400
    assert second.request("post", comment=" ")().status_code == 400


def test_a_discussion_put_off_stays_within_reach(case):
    tab = vote_all(case.users, case.panel, "valid", "valid", "invalid")[2]
    seat = tab.seat
    assert "Your final vote is still needed" in tab.send("skip").html
    assert tab.look("seat", seat.pk).phase == "final"


@pytest.mark.parametrize("finals", [("valid", "invalid", "unsure"), ("unsure", "unsure", "valid")])
def test_an_admin_sees_a_panel_with_no_majority_and_reseats_it(cast, case, finals):
    final_votes(vote_all(case.users, case.panel, "valid", "invalid", "unsure"), *finals)
    admin = client_of(cast.admin)
    assert (state(case.panel)[0], state(case.audit)[0]) == ("no_majority", "escalated")
    assert url("item", case.panel, case.item.pk) in admin.get(url("round", case.panel)).text

    leaver, newcomer = case.users[finals.index("unsure")], case.users[3]
    admin.post(url("reseat", case.panel, case.item.pk), {"leaving": leaver.pk, "joining": newcomer.pk})
    tab = Tab(newcomer, case.panel)
    assert tab.phase == "blind"
    assert "left the panel" in tab.vote("valid").html
    tab.vote("valid")
    assert state(case.audit) == ("decided", "valid", "panel")
    assert len(panels.blind_votes(case.item)) == 4


def test_an_unseated_member_is_told_and_not_offered_the_case_again(cast, case):
    tab = Tab(case.users[0], case.panel)
    panels.reseat(item=case.item, leaving=tab.user, joining=None, by=cast.admin)
    assert "not counted" in tab.vote("valid").html
    assert tab.seat is None


def test_an_admin_sees_the_empty_seat_of_a_reseated_reliability_panel(cast):
    round = start(cast, JUDGE_RELIABILITY, 2)
    vote_all(cast.reviewers, round, "valid", "valid", "invalid")
    panels.reseat(item=round.items.first(), leaving=cast.reviewers[0], joining=None, by=cast.admin)
    page = client_of(cast.admin).get(url("round", round)).text
    assert "1 seat empty" in page
    assert url("item", round, round.items.last().pk) not in page


def test_reseating_refuses_what_would_break_a_panel_and_changes_nothing(cast, case):
    tabs = vote_all(case.users, case.panel, "valid", "valid", "valid")
    for leaving, joining, why in [
        (None, None, "Choose a member"),
        (None, case.users[3], "full"),
        (case.users[3], None, "not on this panel"),
        (case.users[0], case.users[1], "on it already"),
        (case.users[0], cast.analyst, "not a reviewer"),
    ]:
        with pytest.raises(TriadError, match=why):
            panels.reseat(item=case.item, leaving=leaving, joining=joining, by=cast.admin)
    final_votes(tabs, "valid", "valid", "valid")
    with pytest.raises(TriadError, match="has not decided"):
        panels.reseat(item=case.item, leaving=case.users[0], joining=None, by=cast.admin)
