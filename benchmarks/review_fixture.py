"""Fills a new TRIAD_HOME for the review benchmark, in a process of its own. Its raters are simulated.

python -m benchmarks.review_fixture ITEMS VOTED_ITEMS VOTES_EACH prints the paths of the pages to time, as JSON.
"""

import json
import random
import sys
from collections.abc import Iterator
from itertools import islice

import django

django.setup()

from django.db import transaction  # noqa: E402
from django.urls import reverse  # noqa: E402
from django.utils import timezone  # noqa: E402

from accounts.commands import migrate  # noqa: E402
from accounts.membership import ensure_study  # noqa: E402
from accounts.models import Membership, Role, Study, User  # noqa: E402
from annotation.models import Assignment, Event, Item, Phase, Round, Seat, Vote  # noqa: E402
from annotation.outcomes import resolve  # noqa: E402
from annotation.rounds import CHUNK, open_round  # noqa: E402
from annotation.tasks import FACET_LABELLING, Draft  # noqa: E402
from benchmarks.review_items import ADMIN, PASSWORD, RATERS, REVIEWER, situations  # noqa: E402


def member(study: Study, name: str, role: str, password: str | None = None) -> User:
    user = User.objects.create_user(name, password=password)
    Membership.objects.create(study=study, user=user, role=role)
    return user


def drafts(size: int) -> Iterator[Draft]:
    for content in situations(size):
        yield Draft(content, content["situation"], content["trait"]["name"], content["facets"][0]["name"])


@transaction.atomic
def simulate_votes(round: Round, raters: list[User], votes_each: int, agree: float = 0.7) -> None:
    """Some of the raters vote on each item. Each gives its true label with the chance `agree`, and otherwise any."""
    generator, now, items = random.Random(0), timezone.now(), round.items.select_related("content").iterator(CHUNK)
    outcomes: dict[tuple[str, str, str], list[int]] = {}
    while chunk := list(islice(items, CHUNK)):
        seats = []
        for item in chunk:
            labels = [choice.label for choice in round.task.choices(item.content.body, False)]
            truth = (
                item.system_label
                if item.system_label in labels and generator.random() < agree
                else generator.choice(labels)
            )
            voted = {"round": round, "item": item, "state": Seat.VOTED}
            for slot, rater in enumerate(generator.sample(raters, votes_each)):
                label = truth if generator.random() < agree else generator.choice(labels)
                seats.append(Assignment(reviewer=rater, slot=slot, blind_label=label, voted_at=now, **voted))
            resolve(round.task, item, seats[-votes_each:])
            outcomes.setdefault((item.status, item.outcome, item.source), []).append(item.pk)
        Assignment.objects.bulk_create(seats)
        cast = {"phase": Phase.BLIND, "seconds": 0, "guideline_id": round.guideline_id}
        Vote.objects.bulk_create(Vote(assignment=seat, label=seat.blind_label, **cast) for seat in seats)
    free = round.task.seats - votes_each
    for (status, outcome, source), keys in outcomes.items():
        Item.objects.filter(pk__in=keys).update(free=free, status=status, outcome=outcome, source=source)
    Event.objects.bulk_create(Event(round=round, text="A simulated vote.") for _ in range(round.size * votes_each))


def main(size: int, voted: int, votes_each: int) -> dict[str, str]:
    migrate()
    study, done = ensure_study(slug="open"), ensure_study(slug="done")
    admin = member(done, ADMIN, Role.ADMIN, PASSWORD)
    member(study, REVIEWER, Role.REVIEWER, PASSWORD)
    round = open_round(study=study, task=FACET_LABELLING, drafts=drafts(size), by=admin)
    paths = {"login": reverse("login"), "review": reverse("review", args=[study.slug, round.pk])}
    if voted:
        round = open_round(study=done, task=FACET_LABELLING, drafts=drafts(voted), by=admin)
        raters = [member(done, f"simulated-{number}", Role.REVIEWER) for number in range(RATERS)]
        simulate_votes(round, raters, votes_each)
        paths |= {name: reverse(name, args=[done.slug, round.pk]) for name in ("round", "report", "report-reviewers")}
    return paths


if __name__ == "__main__":
    print(json.dumps(main(*map(int, sys.argv[1:]))))
