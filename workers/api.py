from django.shortcuts import get_object_or_404
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import ADMINS, READERS
from accounts.api import api_study, caller
from pipeline.errors import TriadError
from workers import runs
from workers.stages import all_stages, preset_params


@api_view()
def stages(request: Request) -> Response:
    return Response(
        [
            {name: getattr(stage, name) for name in ("name", "title", "description", "needs", "makes")}
            | {"params": stage.params.model_json_schema()}
            for stage in all_stages()
        ]
    )


@api_view(["POST"])
def start(request: Request, slug: str, name: str) -> Response:
    study = api_study(request, slug, ADMINS)
    if not isinstance(request.data, dict):
        raise TriadError("Send the stage's parameters as a JSON object.")
    params = preset_params(request.query_params.get("preset", ""), name) | dict(request.data.items())
    run = runs.start_run(study=study, stage=name, params=params, by=caller(request))
    return Response(run.describe(), status=202 if run.active else 200)


@api_view()
def run_detail(request: Request, slug: str, number: int) -> Response:
    return Response(get_object_or_404(api_study(request, slug, READERS).runs, pk=number).describe())


@api_view(["POST"])
def act(request: Request, slug: str, number: int, action: str) -> Response:
    found = api_study(request, slug, ADMINS).runs
    (runs.cancel_run if action == "cancel" else runs.retry_run)(
        run=get_object_or_404(found, pk=number), by=caller(request)
    )
    return Response(found.get(pk=number).describe())
