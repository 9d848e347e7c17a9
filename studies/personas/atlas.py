"""The map of personas, and the way between any two."""

from typing import Any

import numpy as np
from django.db.models import TextField, Value
from django.db.models.functions import Coalesce, Left, NullIf
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from accounts.access import ADMINS, StudyRequest, study_view
from pipeline.errors import TriadError
from pipeline.manifold.paths import walk
from studies.personas import arrays
from studies.personas.geometry import manifold_of
from studies.personas.models import Dialogue, PersonaPath
from studies.personas.planning import GEODESIC, LINEAR
from studies.personas.views import about, members_numbered
from studies.results import requested_run, results_view
from workers.current import ancestry, current_runs
from workers.models import ACTIVE, Run, State
from workers.runs import start_run

LABEL = 140
DRAWN = 60


def _flat(points: np.ndarray) -> list[list[float]]:
    """On the first two principal components, where a straight line stays straight."""
    flat: list[list[float]] = np.pad(points[:, :2], ((0, 0), (0, 1)))[:, :2].round(4).tolist()
    return flat


def _geometry(request: StudyRequest) -> tuple[Run | None, dict[str, Any]]:
    """`?run=` may name the geometry, or a walk on it. Also the two personas that are asked for."""
    asked, ends = requested_run(request), {name: request.GET.get(name, "") for name in ("start", "end")}
    if asked and asked.product == "walk":
        return ancestry(asked)["manifold"], {name: str(asked.params[name]) for name in ends}
    return requested_run(request, "manifold"), ends


@results_view
def map_page(request: StudyRequest) -> HttpResponse:
    run, ends = _geometry(request)
    context = about(request, run) | ends
    if run:
        context["shown"] = sum(run.summary["pca"]["spectrum"][:2])
    return render(request, "personas/map.html", context)


@results_view
def map_points(request: StudyRequest) -> HttpResponse:
    if not (run := _geometry(request)[0]):
        return JsonResponse({"points": []})
    manifold, curvature = manifold_of(run), arrays.fetch(run, "curvature").round(4)
    name = Left(Coalesce(NullIf("persona__name", Value("")), "persona__text", output_field=TextField()), LABEL)
    labels, types = zip(*ancestry(run)["persona vectors"].members.values_list(name, "type"), strict=True)
    columns = {"points": _flat(manifold.points[:, :2][manifold.node]), "labels": labels, "types": types}
    return JsonResponse(columns | {"curvature": np.where(np.isnan(curvature), None, curvature).tolist()})  # type: ignore[call-overload]


def between(geometry: Run, start: int, end: int) -> dict[str, Any]:
    """The personas on the shortest path, and the distances."""
    manifold = manifold_of(geometry)
    if max(start, end) >= len(manifold.node):
        raise TriadError(f"Personas are numbered from 0 to {len(manifold.node) - 1}.")
    nodes, length = manifold.route(start, end)
    straight = manifold.euclidean(np.array([start]), np.array([end]))
    return {
        "personas": [start, *manifold.persona[nodes[1:-1]].tolist(), end],
        "geodesic": length,
        "euclidean": straight.item(),
        "deviation": manifold.deviation(np.array([length]), straight).item(),
    }


def _heard(geometry: Run, start: int, end: int, turn: str) -> dict[str, Any]:
    """The latest dialogues along both paths between these two, whichever way they were walked."""
    paths = PersonaPath.objects.filter(
        run__inputs__manifold=geometry.pk, start__in=(start, end), end__in=(start, end), method__in=(GEODESIC, LINEAR)
    )
    dialogues = Dialogue.objects.filter(path__in=paths, run__state=State.DONE).select_related("path", "run")
    if not (latest := dialogues.order_by("run__chosen_at").last()):
        return {}
    found = list(dialogues.filter(run=latest.run))
    step = 1 if latest.path.start == start else -1
    geodesic, linear = ([each for each in found if each.path.method == name][::step] for name in (GEODESIC, LINEAR))
    shares = np.linspace(0, 1, len(geodesic)).tolist()
    points = list(zip(shares, zip(geodesic, linear, strict=True), strict=True))
    turns = {str(at + 1): at for at in range(len(latest.replies))}
    return {"spoken": latest.run, "points": points, "turn": turns.get(turn, 0)}


@results_view
def map_path(request: StudyRequest) -> HttpResponse:
    run, ends = _geometry(request)
    if not run or not all(each.isdecimal() and len(each) < 10 for each in ends.values()):
        return render(request, "personas/_path.html")
    start, end = map(int, ends.values())
    try:
        path = between(run, start, end)
        path["lines"] = {
            name: _flat(walk(manifold_of(run), start, end, name, DRAWN).points) for name in (GEODESIC, LINEAR)
        }
    except TriadError as error:
        return render(request, "personas/_path.html", {"problem": str(error)})
    vectors = ancestry(run)["persona vectors"]
    members = members_numbered(vectors, path["personas"])
    context = {"run": run, "vectors": vectors, "path": path, "members": [members[each] for each in path["personas"]]}
    context["walking"] = request.study.runs.filter(
        stage="walk_pair", state__in=ACTIVE, params__start=start, params__end=end
    ).first()
    return render(
        request,
        "personas/_path.html",
        context | {"start": start, "end": end} | _heard(run, start, end, request.GET.get("turn", "")),
    )


@study_view(ADMINS, ["POST"])
def map_walk(request: StudyRequest) -> HttpResponse:
    """Under the settings of the study's own dialogues, if it has any."""
    (run, ends), current = _geometry(request), current_runs(request.study)
    if run != current.get("manifold"):
        raise TriadError("This map is of an earlier run. Open the current one, or choose that run on its page.")
    spoken = current["dialogues"].params if "dialogues" in current else {}
    kept = {name: value for name, value in spoken.items() if name not in ("turns", "items")}
    start_run(study=request.study, stage="walk_pair", params=kept | ends, by=request.user)
    return redirect(reverse("persona-map", args=[request.study.slug], query=ends))
