"""Releases over REST."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api import caller
from accounts.api.reading import read_body
from accounts.api.records import StudyRecords, detail
from accounts.api.schema import Json
from annotation.blindness import refuse_reviewer
from studies.downloads import SECTION
from studies.releases.models import Release
from studies.releases.params import STAGE, ReleaseParams
from studies.releases.views import ZIP, release_for, zip_of
from workers.api import Runs
from workers.runs import start_run


class Releases(StudyRecords):
    """The study's releases."""

    model, section = Release, SECTION
    fields = ["name", "frozen_at", "size", "sha256", "run"]
    filters = ["name"]

    def rows(self) -> QuerySet[Release]:
        refuse_reviewer(self.study, caller(self.request))
        return self.study.releases.defer("manifest")

    @detail
    def manifest(self, row: Release) -> Json:
        return dict(row.manifest)

    @extend_schema(request=ReleaseParams, responses={202: Runs.serializer(alone=True)})
    def create(self, request: Request, **address: Any) -> Response:
        """Freeze a release. The answer is its run, and the release exists once that is done."""
        params = read_body(request, ReleaseParams).model_dump()
        run = start_run(study=self.study, stage=STAGE, params=params, by=caller(request))
        return Runs(study=self.study).show(run.pk, 202)

    @extend_schema(responses={(200, ZIP): OpenApiTypes.BINARY})
    def download(self, request: Request, slug: str, name: str) -> HttpResponseBase:
        """Download a release by its name, as one zip."""
        return zip_of(release_for(self.study, caller(request), name))
