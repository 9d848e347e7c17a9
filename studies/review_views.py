"""The pages that list a study's rounds and open one."""

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from accounts.access import ADMINS, READERS, StudyRequest, study_view
from annotation import progress, rounds
from pipeline.errors import TriadError
from studies.reviews import REVIEWS, open_review
from workers.forms import ParamsForm


@study_view(READERS)
def round_list(request: StudyRequest) -> HttpResponse:
    found = [(each, progress.by_status(each)) for each in rounds.rounds_of(request.study).order_by("-pk")]
    return render(request, "studies/rounds.html", {"rounds": found, "reviews": REVIEWS.values()})


@study_view(ADMINS, ["GET", "POST"])
def open_page(request: StudyRequest, name: str) -> HttpResponse:
    if name not in REVIEWS:
        raise Http404
    review = REVIEWS[name]
    form = ParamsForm(review.params, request.POST if request.method == "POST" else None, {})
    if form.is_valid():
        try:
            return redirect(
                open_review(study=request.study, task=review.task, values=form.cleaned_data, by=request.user)
            )
        except TriadError as error:
            form.add_error(None, str(error))
    context = {"review": review, "form": form, "rival": rounds.open_rival(request.study, review.task)}
    return render(request, "studies/open_round.html", context)
