from functools import wraps
from typing import Any

from django.http import Http404, HttpResponseBase

from accounts.access import READERS, StudyRequest, View, study_view
from annotation.blindness import refuse_reviewer
from workers.models import Run, State


def results_view(view: View) -> View:
    """For admins and analysts. It shows what the system or the experts said, so not to one who is still reviewing."""

    @wraps(view)
    def blind(request: StudyRequest, **address: Any) -> HttpResponseBase:
        refuse_reviewer(request.study, request.user)
        return view(request, **address)

    return study_view(READERS)(blind)


def asked_trait(request: StudyRequest) -> str:
    return request.GET.get("trait", "").replace("\0", "")


def requested_run(request: StudyRequest, product: str = "") -> Run | None:
    """The finished run that `?run=` names, or else the current run of `product`."""
    done, key = request.study.runs.filter(state=State.DONE), request.GET.get("run", "")
    if product:
        done = done.filter(product=product)
    if not key:
        return done.order_by("chosen_at").last() if product else None
    if key.isdecimal() and (run := done.filter(pk=int(key[:18])).first()):
        return run
    raise Http404("There is no such finished run.")
