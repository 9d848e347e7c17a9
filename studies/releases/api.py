from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import ADMINS, READERS
from accounts.api import api_study, caller
from accounts.api.reading import read_body
from studies.releases.models import Release
from studies.releases.params import STAGE, ReleaseParams
from studies.releases.views import ZIP, release_for, zip_of
from workers.runs import start_run


class ReleaseSerializer(serializers.ModelSerializer[Release]):
    class Meta:
        model = Release
        fields = read_only_fields = ["name", "frozen_at", "size", "sha256", "run"]


class ReleaseDetailSerializer(ReleaseSerializer):
    class Meta(ReleaseSerializer.Meta):
        fields = read_only_fields = [*ReleaseSerializer.Meta.fields, "manifest"]


@extend_schema(methods=["GET"], description="List the releases.", responses=ReleaseSerializer(many=True))
@extend_schema(
    methods=["POST"],
    description="Freeze a release. It exists once the run is done.",
    request=ReleaseParams,
    responses={202: inline_serializer("Freezing", {"run": serializers.IntegerField()})},
)
@api_view(["GET", "POST"])
def releases(request: Request, slug: str) -> Response:
    if request.method == "GET":
        return Response(ReleaseSerializer(api_study(request, slug, READERS).releases.defer("manifest"), many=True).data)
    study = api_study(request, slug, ADMINS)
    run = start_run(study=study, stage=STAGE, params=read_body(request, ReleaseParams).model_dump(), by=caller(request))
    return Response({"run": run.pk}, status=202)


@extend_schema(responses=ReleaseDetailSerializer)
@api_view()
def release_detail(request: Request, slug: str, name: str) -> Response:
    """Read a release's manifest."""
    return Response(ReleaseDetailSerializer(release_for(api_study(request, slug, READERS), caller(request), name)).data)


@extend_schema(responses={(200, ZIP): OpenApiTypes.BINARY})
@api_view()
def release_file(request: Request, slug: str, name: str) -> HttpResponseBase:
    """Download a release."""
    return zip_of(release_for(api_study(request, slug, READERS), caller(request), name))
