"""Fixture items, and simulated reviewers who work through the real pages."""

from datetime import timedelta

from django.test import Client
from django.urls import reverse
from django.utils import timezone

from annotation.models import Assignment, Seat
from annotation.rounds import open_round
from annotation.tasks import FACET_LABELLING, TRIPLET_VALIDATION, VALID, Draft, triplet_draft
from benchmarks.web import ballot_on

FACETS = ("Warmth", "Activity", "Assertiveness")


def _trait(name):
    return {"name": name, "definition": f"What {name} means.", "low": "Reserved.", "high": "Outgoing."}


def situation(number, suggested="Warmth", group="Extraversion"):
    facets = [{"name": name, "definition": f"About {name}.", "low": "Little.", "high": "Much."} for name in FACETS]
    content = {"situation": f"Situation {number}.", "trait": _trait(group), "facets": facets}
    return Draft(content, f"Situation {number}.", group, suggested)


def feature(number, judge=VALID, group="Extraversion"):
    replies = [{"text": f"Reply {at} of feature {number}.", "ended": True} for at in range(3)]
    content = {"trait": _trait(group), "families": [{"question": "Well?", "alphas": [-1, 0, 1], "replies": replies}]}
    return Draft(content, f"Feature {number}", group, judge)


def triplet(number):
    anchor, positive, negative = (
        [{"question": f"Question {number}?", "answer": answer}] for answer in ("I stay.", "I stay too.", "I leave.")
    )
    return triplet_draft(anchor=anchor, positive=positive, negative=negative, title=f"Triplet {number}")


def start(cast, task=FACET_LABELLING, drafts=1, **options):
    """`drafts` is a list, or how many to make."""
    if isinstance(drafts, int):
        make = {FACET_LABELLING: situation, TRIPLET_VALIDATION: triplet}.get(task, feature)
        drafts = [make(number) for number in range(drafts)]
    return open_round(study=options.pop("study", cast.study), task=task, drafts=drafts, by=cast.admin, **options)


def client_of(user):
    client = Client()
    client.force_login(user)
    return client


def url(name, round, *rest):
    return reverse(name, args=[round.study.slug, round.pk, *rest])


class Tab:
    """One reviewer's browser tab on a round. It sends what the page on screen would send."""

    def __init__(self, user, round):
        self.user, self.round, self.client = user, round, client_of(user)
        self.look()

    def _show(self, response):
        assert response.status_code == 200, response.content
        self.html = response.content.decode()
        return self

    def look(self, name="review", *rest, **query):
        return self._show(self.client.get(url(name, self.round, *rest), query))

    @property
    def seat(self):
        ballot = ballot_on(self.html)
        return ballot and Assignment.objects.get(pk=ballot[0].split("/")[-2])

    @property
    def phase(self):
        return ballot_on(self.html)[1]["phase"]

    def request(self, action, **fields):
        """The request, ready to be sent any number of times."""
        path, hidden = ballot_on(self.html)
        return lambda: self.client.post(path, hidden | {"action": action} | fields, headers={"HX-Request": "true"})

    def button(self, label):
        seat = self.seat
        return [each.label for each in self.round.task.choices(seat.item.content.body, seat.swapped)].index(label)

    def send(self, action, **fields):
        return self._show(self.request(action, **fields)())

    def vote(self, label, **fields):
        return self.send(self.button(label), **fields)


def vote_all(users, round, *labels):
    """Each user in turn votes on their next item. Returns their tabs."""
    return [Tab(user, round).vote(label) for user, label in zip(users, labels, strict=False)]


def state(round):
    """Of a round's only item."""
    return round.items.values_list("status", "outcome", "source").get()


def final_votes(tabs, *labels):
    for tab, label in zip(tabs, labels, strict=True):
        assert tab.look().phase == "final"
        tab.vote(label)


def let_leases_end():
    Assignment.objects.filter(state=Seat.LEASED).update(expires_at=timezone.now() - timedelta(seconds=1))
