"""The admin's and analyst's pages of a round: progress, items, panels and history."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from accounts.access import ADMINS, READERS, StudyRequest, study_view
from accounts.membership import reviewers_of
from accounts.models import User
from accounts.paging import page_of
from annotation import panels, progress, rounds
from annotation.blindness import refuse_reviewer
from annotation.models import LIVE, Assignment, Item, Round, Status, Vote
from annotation.reports.filters import ItemFilter
from annotation.reports.report import namer, pseudonym
from annotation.tasks import Discussion
from pipeline.errors import TriadError

MAX_GUIDELINE = 20_000


class GuidelineForm(forms.Form):
    text = forms.CharField(label="Guideline", widget=forms.Textarea, max_length=MAX_GUIDELINE)


class ReseatForm(forms.Form):
    leaving = forms.ModelChoiceField(User.objects.none(), required=False, label="Unseat", empty_label="nobody")
    joining = forms.ModelChoiceField(
        User.objects.none(), required=False, label="Seat", empty_label="whoever comes next"
    )

    def __init__(self, item: Item, *args: Any) -> None:
        super().__init__(*args)
        members = User.objects.filter(assignments__item=item, assignments__state__in=LIVE)
        self.fields["leaving"].queryset = members  # type: ignore[attr-defined]
        self.fields["joining"].queryset = reviewers_of(item.round.study).exclude(pk__in=members)  # type: ignore[attr-defined]


def round_for(request: StudyRequest, number: int) -> Round:
    return get_object_or_404(rounds.rounds_of(request.study), pk=number)


def revealed_round(request: StudyRequest, number: int) -> Round:
    """For a page that shows its votes."""
    refuse_reviewer(request.study, request.user)
    return round_for(request, number)


def _item_for(request: StudyRequest, number: int, key: int) -> Item:
    return get_object_or_404(revealed_round(request, number).items, pk=key)


@study_view(READERS)
def overview(request: StudyRequest, number: int) -> HttpResponse:
    round, name = round_for(request, number), namer(request.role)
    unsettled = [] if round.task.discussion == Discussion.NEVER else progress.unsettled_panels(round)
    context = {
        "round": round,
        "progress": progress.by_status(round),
        "reviewers": [row | {"name": name(row["reviewer"])} for row in progress.by_reviewer(round)],
        "short_of_reviewers": round.task.seats + bool(round.parent_id) > reviewers_of(request.study).count(),
        "has_panels": round.task.discussion != Discussion.NEVER,
        "panels": [(item, [(name(seat.reviewer_id), seat) for seat in seats]) for item, seats in unsettled],
        "guidelines": request.study.guidelines.filter(task=round.task_name).order_by("-version"),
        "form": GuidelineForm(initial={"text": round.guideline.text}),
    }
    return render(request, "annotation/round.html", context)


@study_view(ADMINS, ["POST"])
def set_closed(request: StudyRequest, number: int, closed: bool) -> HttpResponse:
    round = round_for(request, number)
    rounds.set_closed(round=round, closed=closed, by=request.user)
    return redirect(round)


@study_view(ADMINS, ["POST"])
def guideline(request: StudyRequest, number: int) -> HttpResponse:
    round, form = round_for(request, number), GuidelineForm(request.POST)
    if not form.is_valid():
        raise TriadError(f"The guideline was not saved. {form.errors['text'][0]}")
    rounds.revise_guideline(round=round, text=form.cleaned_data["text"], by=request.user)
    messages.success(request, "Reviewers see this guideline from their next item on.")
    return redirect(round)


@study_view(READERS)
def item_list(request: StudyRequest, number: int) -> HttpResponse:
    round, name, chosen = revealed_round(request, number), namer(request.role), ItemFilter(request.GET)
    voted = Prefetch("assignments", Assignment.objects.exclude(blind_label="").order_by("reviewer"))
    page = page_of(request, chosen.items(round).prefetch_related(voted))

    def described(key: str, value: Any) -> Any:
        if "reviewer" not in key:
            return value
        # The id comes from the URL, and must not give away the name of someone in another study.
        return name(value) if round.assignments.filter(reviewer=value).exists() else pseudonym(value)

    context = {
        "round": round,
        "page": page,
        "rows": [(item, [(name(seat.reviewer_id), seat) for seat in item.assignments.all()]) for item in page],
        "filters": [(chosen[key].label, described(key, value)) for key, value in chosen.chosen().items()],
    }
    return render(request, "annotation/items.html", context)


@study_view(READERS)
def item_page(request: StudyRequest, number: int, key: int) -> HttpResponse:
    item, name = _item_for(request, number, key), namer(request.role)
    votes = Vote.objects.filter(assignment__item=item).select_related("assignment", "guideline", "superseded_by")
    undecided_panel = item.round.task.discussion != Discussion.NEVER and item.status not in (
        Status.DECIDED,
        Status.WITHDRAWN,
    )
    context = {
        "round": item.round,
        "item": item,
        "content": item.content.body,
        "seats": [(name(seat.reviewer_id), seat) for seat in item.assignments.order_by("pk")],
        "votes": [(name(vote.assignment.reviewer_id), vote) for vote in votes.order_by("pk")],
        "threads": panels.threads(item, name),
        "gold_labels": rounds.gold_labels(item),
        "reseat": ReseatForm(item) if undecided_panel else None,
    }
    return render(request, "annotation/item.html", context)


@study_view(ADMINS, ["POST"])
def gold(request: StudyRequest, number: int, key: int) -> HttpResponse:
    item = _item_for(request, number, key)
    rounds.set_gold(item=item, label=request.POST.get("label", ""), by=request.user)
    return redirect(item)


@study_view(ADMINS, ["POST"])
def reseat(request: StudyRequest, number: int, key: int) -> HttpResponse:
    item = _item_for(request, number, key)
    form = ReseatForm(item, request.POST)
    if not form.is_valid():
        raise TriadError("The panel has changed since this page was loaded. Choose again.")
    panels.reseat(item=item, by=request.user, **form.cleaned_data)
    return redirect(item)


@study_view(ADMINS)
def history(request: StudyRequest, number: int) -> HttpResponse:
    round = revealed_round(request, number)
    page = page_of(request, round.events.prefetch_related("actor", "item").order_by("-pk"), 100)
    return render(request, "annotation/history.html", {"round": round, "page": page})
