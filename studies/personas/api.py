from typing import TypedDict

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import READERS
from accounts.api import api_study
from accounts.api.reading import read_query
from accounts.api.schema import answers
from pipeline.manifold.paths import walk
from studies.personas.atlas import between
from studies.personas.geometry import manifold_of
from studies.personas.planning import GEODESIC, METHODS
from workers.current import current_runs


class Ends(serializers.Serializer[None]):
    start = serializers.IntegerField(min_value=0, help_text="A persona's number in the sample.")
    end = serializers.IntegerField(min_value=0)
    method = serializers.ChoiceField(METHODS, default=GEODESIC)
    points = serializers.IntegerField(min_value=1, max_value=50, default=10, help_text="Between the two.")


class Way(TypedDict):
    run: int
    layer: int
    personas: list[int]
    geodesic: float
    euclidean: float
    deviation: float
    vectors: list[list[float]]


@extend_schema(parameters=[Ends], responses=answers(Way), tags=["Personas"])
@api_view()
def path_between(request: Request, slug: str) -> Response:
    """The way between two personas, on the current geometry.

    `personas` are those on the shortest path. `vectors` are the steering vectors of `method`, from `start` to `end`:
    add alpha times one to the output of block `layer`.
    """
    study, asked = api_study(request, slug, READERS), read_query(request, Ends)
    if not (run := current_runs(study).get("manifold")):
        raise NotFound("The study has no geometry yet. Run “Measure the geometry” first.")
    found = between(run, asked["start"], asked["end"])
    path = walk(manifold_of(run), asked["start"], asked["end"], asked["method"], asked["points"])
    return Response({"run": run.pk, "layer": run.summary["layer"], **found, "vectors": path.vectors.tolist()})
