"""The reviewer's pages. They show frozen content and one's own votes, and others' only after a reveal."""

import time
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from accounts.access import REVIEWERS, StudyRequest, study_view
from annotation import panels, queue, voting
from annotation.models import Assignment, Guideline, Phase, Round, Seat, Status
from annotation.rounds import rounds_of
from pipeline.errors import TriadError


class SeatForm(forms.Form):
    action = forms.RegexField(r"^(skip|post|[0-9]{1,3})\Z")  # a number is the button that was chosen
    phase = forms.ChoiceField(choices=Phase)
    comment = forms.CharField(required=False, max_length=voting.MAX_COMMENT)
    thread = forms.IntegerField(required=False, min_value=1)
    replaces = forms.IntegerField(required=False)
    guideline = forms.IntegerField(min_value=1)
    shown = forms.FloatField()


def _round(request: StudyRequest, number: int) -> Round:
    return get_object_or_404(rounds_of(request.study).select_related("guideline"), pk=number)


@study_view(REVIEWERS)
def desk(request: StudyRequest) -> HttpResponse:
    rounds = [
        (
            round,
            queue.items_left(round, request.user),
            queue.discussions(round, request.user).filter(final_label="").count(),
            queue.mine(round, request.user).filter(state=Seat.SKIPPED, item__status=Status.OPEN).count(),
        )
        for round in rounds_of(request.study).filter(closed_at=None)
    ]
    return render(request, "annotation/desk.html", {"rounds": rounds, "count_limit": queue.COUNT_LIMIT})


@study_view(REVIEWERS, ["GET", "POST"])
def next_item(request: StudyRequest, number: int) -> HttpResponse:
    round = _round(request, number)
    if request.method == "POST":
        voting.take_back_skips(round=round, reviewer=request.user)
        return redirect(request.path)
    return _show(request, round, queue.next_assignment(round=round, reviewer=request.user))


@study_view(REVIEWERS)
def undo(request: StudyRequest, number: int) -> HttpResponse:
    """Goes back to their latest vote, or to the one before the item on screen, to change it."""
    round = _round(request, number)
    voted = queue.mine(round, request.user).filter(voted_at__isnull=False, state=Seat.VOTED)
    before = request.GET.get("before", "")
    if before.isdecimal() and (shown := voted.filter(pk=int(before[:18])).first()):
        voted = voted.filter(voted_at__lt=shown.voted_at)
    previous = None if round.closed_at else voted.order_by("-voted_at").first()
    if previous is None:
        messages.info(request, "There is no earlier vote to change.")
    return _show(
        request, round, previous or queue.next_assignment(round=round, reviewer=request.user), undoing=bool(previous)
    )


@study_view(REVIEWERS, ["GET", "POST"])
def seat(request: StudyRequest, number: int, key: int) -> HttpResponseBase:
    round = _round(request, number)
    assignment = get_object_or_404(queue.mine(round, request.user).exclude(state=Seat.AUDITOR), pk=key)
    assignment.round = round
    stay = request.method == "GET"
    if not stay:
        try:
            stay = _act(request, assignment)
        except voting.NotCounted as error:
            messages.warning(request, f"Your last vote was not counted. {error} It is kept in the round’s history.")
        except TriadError as error:
            return HttpResponse(str(error), status=400, content_type="text/plain")
        if not request.htmx:
            return redirect(request.path) if stay else redirect("review", request.study.slug, round.pk)
    shown = assignment if stay and assignment.slot is not None and not round.closed_at else None
    return _show(request, round, shown or queue.next_assignment(round=round, reviewer=request.user))


def _act(request: StudyRequest, assignment: Assignment) -> bool:
    """Returns whether the same item stays on screen."""
    form, round = SeatForm(request.POST), assignment.round
    if not form.is_valid():
        raise TriadError(" ".join(f"{name.capitalize()}: {errors[0]}" for name, errors in form.errors.items()))
    action, comment = form.cleaned_data["action"], form.cleaned_data["comment"]
    if action == "post":
        if not comment:
            raise TriadError("Write a message first.")
        panels.add_post(assignment=assignment, text=comment, thread=form.cleaned_data["thread"])
        return True
    if action == "skip":
        voting.skip(assignment=assignment, comment=comment)
        return False
    choices = round.task.choices(assignment.item.content.body, assignment.swapped)
    guideline: Guideline | None = round.guideline
    if form.cleaned_data["guideline"] != round.guideline_id:  # it was reworded while the item was open
        guideline = request.study.guidelines.filter(task=round.task_name, pk=form.cleaned_data["guideline"]).first()
    if int(action) >= len(choices) or guideline is None:
        raise TriadError("That is not one of this item's answers. Reload the page.")
    seconds = min(max(time.time() - form.cleaned_data["shown"], 0), 60 * round.lease_minutes)
    ballot = voting.Ballot(
        choices[int(action)], guideline, form.cleaned_data["phase"], comment, seconds, form.cleaned_data["replaces"]
    )
    voting.cast_vote(assignment=assignment, ballot=ballot)
    return False


def _show(request: StudyRequest, round: Round, assignment: Assignment | None, *, undoing: bool = False) -> HttpResponse:
    context: dict[str, Any] = {"round": round, "task": round.task, "undoing": undoing}
    if assignment is None:
        context |= {
            "waiting": queue.is_waiting(round, request.user),
            "discussions": []
            if round.closed_at
            else queue.discussions(round, request.user).select_related("item__content"),
            "skipped": 0 if round.closed_at else queue.mine(round, request.user).filter(state=Seat.SKIPPED).count(),
        }
    else:
        context |= _item(request, round, assignment, undoing=undoing)
    return render(request, "annotation/_review.html" if request.htmx else "annotation/review.html", context)


def _item(request: StudyRequest, round: Round, assignment: Assignment, *, undoing: bool) -> dict[str, Any]:
    voted = assignment.state == Seat.VOTED
    changeable = not voted or panels.can_change_blind_vote(assignment)
    revealed = voted and not (undoing and changeable) and panels.reveal(assignment=assignment)
    phase = Phase.FINAL if revealed else Phase.BLIND
    content, left = assignment.item.content.body, queue.items_left(round, request.user)
    context = {
        "seat": assignment.pk,
        "swapped": assignment.swapped,
        "content": content,
        "choices": round.task.choices(content, assignment.swapped),
        "phase": phase,
        "locked": not revealed and not changeable,
        "own_vote": assignment.votes.filter(phase=phase).order_by("pk").last() if voted else None,
        "left": f"over {queue.COUNT_LIMIT:,}" if left > queue.COUNT_LIMIT else left,
        "shown": f"{time.time():.2f}",
    }
    if revealed:
        context |= {"blind_votes": panels.blind_votes(assignment.item), "threads": panels.threads(assignment.item)}
    return context
