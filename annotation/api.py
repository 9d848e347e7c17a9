"""Rounds, their items and their votes over REST. As on the pages, analysts see reviewers under pseudonyms."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, TypedDict

from django import forms
from django.db.models import Prefetch, Q, QuerySet, prefetch_related_objects
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.decorators import action, api_view
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import ADMINS, READERS
from accounts.api import api_study, caller
from accounts.api.reading import Body, id_field, read_body
from accounts.api.records import StudyRecords, column, detail, where
from accounts.api.schema import Json, answers
from annotation import panels, progress, rounds
from annotation.blindness import refuse_reviewer
from annotation.models import Assignment, Event, Guideline, Item, Post, Round, Vote
from annotation.reports.filters import ItemFilter
from annotation.reports.report import namer
from annotation.views.reports import as_file
from annotation.views.rounds import MAX_GUIDELINE, ReseatForm
from pipeline.streams import FORMATS

SECTION = "Review"
AS_ROWS = ("jsonl", "csv")


class Revealing(StudyRecords):
    # Records that show votes, what they add up to, or the system's answers.
    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        refuse_reviewer(self.study, caller(request))


class Reviewing(StudyRecords):
    section = SECTION

    def prepare(self, rows: Sequence[Any]) -> None:
        self.name_of = namer(self.role)

    def visible(self) -> QuerySet[Round]:
        return rounds.rounds_of(self.study)

    def in_address(self) -> Round:
        return get_object_or_404(self.visible(), pk=self.kwargs["number"])


class NewGuideline(Body):
    text: str = Field(min_length=1, max_length=MAX_GUIDELINE)


class ReviewerProgress(TypedDict):
    reviewer: int
    reviewer_name: str
    voted: int
    finals: int
    skipped: int
    mean_seconds: float | None
    last: datetime | None


class Rounds(Reviewing):
    """The study's review rounds. An audit's arbitration is a round whose `parent` is the audit."""

    model, lookup_url_kwarg = Round, "number"
    fields = ["parent", "guideline", "size", "population", "lease_minutes", "carries_votes", "seed"]
    fields += ["imported_from", "opened_at", "closed_at"]
    through = {"task": "task_name"}
    shapes = {"population": dict[str, dict[str, int]]}
    filters = ["task", "parent", "imported_from"]
    params = {"open": serializers.BooleanField()}

    def rows(self) -> QuerySet[Round]:
        return self.visible()

    def listed(self) -> QuerySet[Round]:
        return where(self.rows(), Q(closed_at=None), self.query.get("open"))

    @detail
    def statuses(self, row: Round) -> dict[str, int]:
        """How many items have each status."""
        return dict(progress.by_status(row)["statuses"])

    @detail
    def reviewers(self, row: Round) -> list[ReviewerProgress]:
        """Everyone who has worked on the round, or could."""
        idle = {"mean_seconds": None, "last": None}
        found: list[Any] = [idle | each for each in progress.by_reviewer(row)]
        return [each | {"reviewer_name": self.name_of(each["reviewer"])} for each in found]

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def close(self, request: Request, **address: Any) -> Response:
        """Close a round. An audit and its arbitration close together."""
        rounds.set_closed(round=self.row(), closed=True, by=caller(request))
        return self.show()

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def reopen(self, request: Request, **address: Any) -> Response:
        """Reopen a round."""
        rounds.set_closed(round=self.row(), closed=False, by=caller(request))
        return self.show()

    @extend_schema(request=NewGuideline)
    @action(["post"], detail=True)
    def guideline(self, request: Request, **address: Any) -> Response:
        """Reword a round's guideline. Reviewers see the new version from their next item on."""
        rounds.revise_guideline(round=self.row(), text=read_body(request, NewGuideline).text, by=caller(request))
        return self.show()


class Gold(Body):
    label: str = Field(description="One of the item's `gold_labels`. An empty one makes it an ordinary item again.")


class Reseating(Body):
    leaving: int | None = Field(None, description="The id of the reviewer to unseat.", ge=1, lt=2**63)
    joining: int | None = Field(None, description="Who to seat. Otherwise, whoever comes next.", ge=1, lt=2**63)


class LatestVote(TypedDict):
    reviewer: int
    reviewer_name: str
    blind_label: str
    final_label: str


def _as_param(field: forms.Field) -> Any:
    about = str(field.label or "").capitalize()
    if isinstance(field, forms.ChoiceField):
        return serializers.ChoiceField(list(field.choices), help_text=about)  # type: ignore[arg-type]
    return id_field(about) if isinstance(field, forms.IntegerField) else serializers.CharField(help_text=about)


class Items(Revealing, Reviewing):
    """A round's items. The `items_query` of a report's figure, as this list's query, gives the items behind it."""

    model = Item
    fields = ["round", "title", "group", "subject", "system_label", "gold_label", "origin", "status", "outcome"]
    through = {"outcome_source": "source", "content_hash": "content", "content": "content__body"}
    shapes = {"subject": Json, "content": Json}
    params = {name: _as_param(field) for name, field in ItemFilter.base_fields.items()}

    def rows(self) -> QuerySet[Item]:
        return self.in_address().items.all()

    def listed(self) -> QuerySet[Item]:
        chosen = ItemFilter(self.query)
        if not chosen.is_valid():
            raise ValidationError(dict(chosen.errors))
        return chosen.items(self.in_address())

    def prepare(self, rows: Sequence[Item]) -> None:
        super().prepare(rows)
        voted = Assignment.objects.exclude(blind_label="").order_by("reviewer")
        prefetch_related_objects(rows, Prefetch("assignments", voted, to_attr="voted"))

    @column
    def votes(self, row: Any) -> list[LatestVote]:
        """Each reviewer's latest, before and after discussion."""
        return [
            {
                "reviewer": seat.reviewer_id,
                "reviewer_name": self.name_of(seat.reviewer_id),
                "blind_label": seat.blind_label,
                "final_label": seat.final_label,
            }
            for seat in row.voted
        ]

    @detail
    def gold_labels(self, row: Item) -> list[str]:
        """The gold answers that it can be given: none once a reviewer has opened it."""
        return rounds.gold_labels(row)

    @extend_schema(request=Gold)
    @action(["post"], detail=True)
    def gold(self, request: Request, **address: Any) -> Response:
        """Give an item a known answer. It then goes to every reviewer, and is left out of agreement."""
        rounds.set_gold(item=self.row(), label=read_body(request, Gold).label, by=caller(request))
        return self.show()

    @extend_schema(request=Reseating)
    @action(["post"], detail=True)
    def reseat(self, request: Request, **address: Any) -> Response:
        """Reseat an item's panel. A newcomer votes blind first, and the leaver's blind vote still counts."""
        form = ReseatForm(item := self.row(), dict(read_body(request, Reseating)))
        if not form.is_valid():
            why = {"leaving": "They are not on this panel.", "joining": "They are on it, or are not a reviewer here."}
            raise ValidationError({name: why[name] for name in form.errors})
        panels.reseat(item=item, by=caller(request), **form.cleaned_data)
        return self.show()


class Events(Revealing, Reviewing):
    """A round's history. It names people, so it is for admins."""

    model, readers = Event, ADMINS
    fields = ["item", "text", "created_at"]
    through = {"actor": "actor__username"}
    filters = ["item", "actor"]

    def rows(self) -> QuerySet[Event]:
        return Event.objects.filter(round=self.in_address())


class Guidelines(Reviewing):
    """Every version of each task's guideline."""

    model = Guideline
    fields = ["task", "version", "text", "created_at"]
    filters = ["task"]

    def rows(self) -> QuerySet[Guideline]:
        return Guideline.objects.filter(study=self.study)


class ByReviewer(Revealing, Reviewing):
    filters = ["round", "item", "reviewer"]

    def rows(self) -> QuerySet[Any]:
        return self.model._default_manager.filter(**{f"{self.through['round']}__in": self.visible()})

    @column
    def reviewer_name(self, row: Any) -> str:
        """A pseudonym, unless you are an admin."""
        return self.name_of(row.shown_reviewer)


class Assignments(ByReviewer):
    """All that one reviewer has to do with one item."""

    model = Assignment
    fields = ["item", "state", "swapped", "blind_label", "final_label", "seconds", "voted_at", "revealed_at"]
    through = {"round": "round", "reviewer": "reviewer"}
    filters = [*ByReviewer.filters, "state"]


class Votes(ByReviewer):
    """Every vote ever cast. A reviewer's latest on an item, in each phase, has no `superseded_by`."""

    model = Vote
    fields = ["assignment", "phase", "label", "reason", "comment", "seconds", "guideline", "supersedes"]
    fields += ["carried_from", "created_at"]
    through = {name: f"assignment__{name}" for name in ByReviewer.filters} | {"superseded_by": "superseded_by__id"}
    filters = [*ByReviewer.filters, "phase", "label"]
    params = {"current": serializers.BooleanField(help_text="It has not been superseded.")}

    def listed(self) -> QuerySet[Vote]:
        return where(self.rows(), Q(superseded_by=None), self.query.get("current"))


class Posts(ByReviewer):
    """The messages of panels' discussions. A reply's `parent` is the message that opened its thread."""

    model = Post
    fields = ["item", "parent", "text", "created_at"]
    through = {"round": "item__round", "reviewer": "author"}


class Figure(TypedDict):
    group: str
    section: str
    statistic: str
    of: str
    against: str
    value: float | None
    low: float | None
    high: float | None
    items: int
    undefined: str
    items_query: str


class Report(TypedDict):
    round: int
    task: str
    seed: int
    method: str
    figures: list[Figure]


@extend_schema(
    parameters=[OpenApiParameter("format_name", str, "path", enum=["json", *AS_ROWS])],
    responses=answers(Report) | {(200, FORMATS[name].media_type): bytes for name in AS_ROWS},
    tags=[SECTION],
)
@api_view()
def report_file(request: Request, slug: str, number: int, format_name: str) -> HttpResponseBase:
    """A round's agreement report. It is a file that travels, so reviewers have pseudonyms whoever asks."""
    refuse_reviewer(study := api_study(request, slug, READERS), caller(request))
    return as_file(get_object_or_404(rounds.rounds_of(study), pk=number), format_name)
