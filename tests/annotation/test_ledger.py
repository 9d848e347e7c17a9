"""The history only grows, and nothing that a vote rests on can go."""

import pytest
from django.db import IntegrityError, transaction
from django.db.models import ProtectedError

from accounts.membership import remove_member
from annotation.exports import vote_rows
from annotation.models import Assignment, Content, Event, Guideline, Post, Vote
from annotation.tasks import JUDGE_RELIABILITY
from tests.annotation.reviewing import Tab, client_of, start, url, vote_all


@pytest.fixture
def round(cast):
    round = start(cast, JUDGE_RELIABILITY)
    vote_all(cast.reviewers, round, "valid", "valid", "invalid")[2].send("post", comment="Why?")
    return round


@pytest.mark.parametrize("model", [Vote, Post, Event, Guideline, Content])
def test_history_can_be_neither_changed_nor_deleted(round, model):
    row, rows = model.objects.first(), model.objects.all()
    twin = model(**{field.attname: getattr(row, field.attname) for field in model._meta.fields})
    for attempt in (row.save, row.delete, twin.save, rows.delete, lambda: rows.update(pk=row.pk)):
        with pytest.raises(IntegrityError), transaction.atomic():
            attempt()


def test_what_has_votes_cannot_be_deleted(cast, round):
    for row in (cast.reviewers[0], round.items.get(), round.assignments.first(), round, cast.study):
        with pytest.raises(ProtectedError):
            row.delete()


def test_a_removed_reviewers_votes_stay(cast, round):
    remove_member(membership=cast.reviewers[0].memberships.get(), by=cast.admin)
    assert Vote.objects.count() == 3
    assert "rater0" in client_of(cast.admin).get(url("round", round)).text


@pytest.mark.parametrize(("reviewer", "slot"), [(3, 0), (0, 3), (3, None)])
def test_the_database_refuses_a_shared_slot_a_second_seat_and_a_vote_without_a_slot(cast, round, reviewer, slot):
    with pytest.raises(IntegrityError):
        Assignment.objects.create(
            round=round, item=round.items.get(), reviewer=cast.reviewers[reviewer], slot=slot, state="voted"
        )


def test_the_history_and_the_export_keep_a_vote_that_was_changed(cast):
    round = start(cast)
    Tab(cast.reviewers[0], round).vote("Warmth").look("undo").vote("none")
    page = client_of(cast.admin).get(url("history", round)).text
    assert page.index("Changed their vote to “none”") < page.index("Voted “Warmth”") < page.index("Opened the round")
    name = f"reviewer-{cast.reviewers[0].pk}"
    rows = [(row["reviewer"], row["label"], row["current"]) for row in vote_rows(cast.study)]
    assert rows == [(name, "Warmth", False), (name, "none", True)]
