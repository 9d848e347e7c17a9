from django.http import Http404

from accounts.access import StudyRequest
from workers.models import Run, State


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
