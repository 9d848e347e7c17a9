from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import ADMINS
from accounts.api import caller
from accounts.api.reading import read_body
from accounts.api.records import StudyRecords, column
from accounts.api.schema import Json
from studies.playground.asking import Trial, try_out
from workers.models import Errand


class Trials(StudyRecords):
    """One of your trials in the playground. It is kept for a day."""

    model, section, readers = Errand, "Playground", ADMINS
    fields = ["kind", "state", "output", "error", "created_at"]
    shapes = {"output": Json}

    def rows(self) -> QuerySet[Errand]:
        return self.study.errands.filter(created_by=caller(self.request)).defer("spec")

    @column
    def active(self, row: Errand) -> bool:
        return row.active

    @extend_schema(request=Trial)
    def create(self, request: Request, **address: Any) -> Response:
        """Try something in the playground. Read it until `active` is false: `output` grows meanwhile.

        It goes ahead of every queued shard, and cancels your last trial if that has not ended.
        """
        return self.show(try_out(study=self.study, trial=read_body(request, Trial), by=caller(request)).pk, 201)
