"""Before a reveal, a reviewer's pages are the same whatever the others, the gold answer or the system say.

Comparing whole pages catches a secret in any form: text, a class, an order or a count.
"""

import re

import pytest
from django.urls import reverse

from annotation.models import Assignment, Item
from annotation.rounds import set_gold
from annotation.tasks import FACET_LABELLING, JUDGE_AUDIT, JUDGE_RELIABILITY, TRIPLET_VALIDATION
from tests.annotation.reviewing import Tab, client_of, start, url, vote_all

TASKS = [
    (FACET_LABELLING, "Warmth", "Activity"),
    (JUDGE_AUDIT, "valid", "invalid"),
    (JUDGE_RELIABILITY, "valid", "invalid"),
    (TRIPLET_VALIDATION, "a", "b"),
]
every_task = pytest.mark.parametrize(("task", "one", "other"), TASKS, ids=[each[0].name for each in TASKS])


def all_pages(user, *rounds):
    """Every URL of a reviewer, with everyone's seats tried, as a page and as a fragment."""
    paths = [reverse("desk", args=[rounds[0].study.slug])]
    for round in rounds:
        paths += [url("review", round), url("undo", round)]
        for seat in Assignment.objects.filter(round=round).order_by("pk"):
            paths += [url("seat", round, seat.pk), f"{url('undo', round)}?before={seat.pk}"]
    client = client_of(user)
    pages = [client.get(path, headers=headers).text for path in paths for headers in ({}, {"HX-Request": "true"})]
    return [re.sub(r'name="(csrfmiddlewaretoken|shown)" value="[^"]*"', "", page) for page in pages]


@every_task
@pytest.mark.parametrize("voted", [False, True])
def test_pages_do_not_depend_on_the_systems_answer(cast, task, one, other, voted):
    tab = Tab(cast.reviewers[0], round := start(cast, task))
    if voted:
        tab.vote(one)
    Item.objects.update(system_label=one)
    before = all_pages(tab.user, round)
    Item.objects.update(system_label=other, title="Another title", subject={"url": "/evidence/"})
    assert all_pages(tab.user, round) == before


@every_task
def test_pages_do_not_show_that_an_item_is_gold_or_its_answer(cast, task, one, other):
    round = start(cast, task)
    set_gold(item=round.items.get(), label=one, by=cast.admin)
    tab = Tab(cast.reviewers[0], round)
    before = all_pages(tab.user, round)
    Item.objects.update(gold_label="", outcome="", source="", status="open", free=task.seats - 1)
    assert all_pages(tab.user, round) == before


@pytest.mark.parametrize(("task", "one", "other"), TASKS, ids=["facets", "arbitration", "reliability", "triplets"])
@pytest.mark.parametrize("voted", [False, True])
def test_pages_do_not_depend_on_a_peers_vote(cast, task, one, other, voted):
    round = start(cast, task)
    if task.escalates_to:
        Tab(cast.reviewers[4], round).vote("unsure", comment="A secret")
        round = round.arbitration
    peer, tab = Tab(cast.reviewers[0], round).vote(one), Tab(cast.reviewers[1], round)
    if voted:
        tab.vote(one)
    before = all_pages(tab.user, round)
    peer.look("undo").vote(other, comment="A secret")
    assert all_pages(tab.user, round) == before
    assert not any("A secret" in page or "rater0" in page for page in before)


def test_an_auditor_cannot_tell_whether_their_vote_went_to_a_panel(cast):
    audit = start(cast, JUDGE_AUDIT)
    (tab,) = vote_all(cast.reviewers, audit, "invalid")
    disagreeing = all_pages(tab.user, audit.arbitration)
    tab.look("undo").vote("valid")
    assert all_pages(tab.user, audit.arbitration) == disagreeing


def test_a_reveal_shows_blind_votes_to_the_panel_alone_and_never_a_final_vote_or_the_verdict(cast):
    round = start(cast, JUDGE_RELIABILITY)
    first = Tab(cast.reviewers[0], round).vote("valid", comment="A secret")
    member = vote_all(cast.reviewers[1:], round, "valid", "invalid")[1]
    assert "A secret" in member.html
    assert not any("A secret" in page for page in all_pages(cast.reviewers[3], round))
    before = all_pages(member.user, round)
    first.look().vote("invalid", comment="Final")
    Item.objects.update(system_label="invalid")
    assert all_pages(member.user, round) == before


def test_a_reviewer_cannot_use_anothers_seat(cast):
    owner, other = (Tab(user, round) for round in [start(cast)] for user in cast.reviewers[:2])
    other.html = owner.html
    assert other.request(0)().status_code == 404
