from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from accounts.access import ADMINS, READERS, StudyRequest, study_view
from accounts.paging import page_of
from pipeline.errors import TriadError
from studies.llm.models import Call
from studies.llm.prompts import closing, save_prompt, versions
from studies.llm.roles import FILTER, ROLES
from studies.llm.usage import usage


@study_view(READERS, ["GET", "POST"])
def prompts(request: StudyRequest) -> HttpResponse:
    role = ROLES.get(request.GET.get("role", FILTER.name))
    if role is None:
        raise Http404("There is no such role.")
    history, error = versions(request.study, role), ""
    text = request.POST.get("text", history[0].text)
    if request.method == "POST":
        if request.role not in ADMINS:
            raise PermissionDenied("This is for a study's admins.")
        try:
            saved = save_prompt(study=request.study, role=role, text=text, by=request.user)
        except TriadError as problem:
            error = str(problem)  # shown here, so that what was typed is not lost
        else:
            changed = f"Saved as version {saved.version}. What was made with another text is now stale."
            messages.success(request, changed if saved.version != history[0].version else "Nothing has changed.")
            return redirect(request.get_full_path())
    context = {"roles": ROLES.values(), "role": role, "history": history, "closing": closing(role)}
    return render(request, "llm/prompts.html", context | {"text": text, "error": error})


@study_view(READERS)
def calls(request: StudyRequest) -> HttpResponse:
    found, run = Call.objects.filter(run__study=request.study), None
    if key := request.GET.get("run"):
        # Any run, not only a finished one: the calls of a failed run show why it failed.
        run = get_object_or_404(request.study.runs, pk=int(key[:18]) if key.isdecimal() else 0)
        found = found.filter(run=run)
    unparsed = request.GET.get("show") == "unparsed"
    shown = (found.exclude(problem="") if unparsed else found).order_by("-pk")
    page = page_of(request, shown)
    return render(request, "llm/calls.html", {"run": run, "usage": usage(found), "unparsed": unparsed, "page": page})
