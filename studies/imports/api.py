"""Imports over REST."""

from typing import Any, Literal, TypedDict

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import ADMINS
from accounts.api import caller
from accounts.api.records import StudyRecords, column, detail
from accounts.api.schema import answers
from pipeline.errors import TriadError
from studies.imports import uploads
from studies.imports.columns import Options, assignments
from studies.imports.importer import PROBLEMS_SHOWN, Outcome
from studies.imports.kinds import KINDS
from studies.imports.loading import MAX_CREDIT, MAX_LICENCE
from studies.imports.models import Batch, Upload

SECTION = "Imports"


def _assignments(help_text: str) -> serializers.ListField:
    child = serializers.RegexField("=", max_length=1000, error_messages={"invalid": "Write FIELD=, and then the text."})
    return serializers.ListField(child=child, required=False, max_length=50, help_text=help_text)


class SentFile(serializers.Serializer[Any]):
    kind = serializers.ChoiceField(list(KINDS))
    file = serializers.FileField(help_text="CSV, TSV, xlsx, JSON, JSON Lines or Parquet.")
    map = _assignments("FIELD=COLUMN reads a field from this column, and FIELD= from none. Give it once for each.")
    set = _assignments("FIELD=VALUE gives a field this value in every row.")
    sheet = serializers.CharField(required=False, allow_blank=True, max_length=200, help_text="Of a workbook.")
    credit = serializers.CharField(required=False, allow_blank=True, max_length=MAX_CREDIT)
    licence = serializers.CharField(required=False, allow_blank=True, max_length=MAX_LICENCE)
    replace = serializers.BooleanField(default=False, help_text="Retire what the study has and the file lacks.")
    dry_run = serializers.BooleanField(default=False, help_text="Check the file, and write nothing.")


def _sent(request: Request) -> tuple[str, Any, Options]:
    """The kind, the file and the options. A misspelt `dry_run` must not lead to an import."""
    body = SentFile(data=request.data)
    if unknown := [name for name in request.data if name not in body.fields]:
        raise TriadError(f"There is no parameter “{unknown[0][:80]}”. This route has {', '.join(body.fields)}.")
    body.is_valid(raise_exception=True)
    data = dict(body.validated_data)
    columns, values = (assignments(data.pop(name, [])) for name in ("map", "set"))
    return data.pop("kind"), data.pop("file"), Options(columns, values, **data)


class Problem(TypedDict):
    line: int | None
    problem: str


class Counts(TypedDict):
    added: int
    skipped: int
    updated: int
    retired: int
    problems: list[Problem]
    notes: list[str]
    unit: str
    unread: list[str]
    credit: str
    licence: str


class Preview(TypedDict):
    columns: list[str]
    mapping: dict[str, str]
    missing: list[str]
    rows: list[dict[str, str]]
    layout: str
    credit: str
    licence: str


class Kind(TypedDict):
    name: str
    title: str
    required: list[str]
    optional: list[str]


class Imports(StudyRecords):
    """The files that have been sent. To follow a large one, read it until its `state` is neither queued nor running."""

    model, section, readers, parser_classes = Upload, SECTION, ADMINS, [MultiPartParser]
    fields = ["kind", "file_name", "run", "created_at"]
    filters = ["kind"]

    def rows(self) -> QuerySet[Upload]:
        return self.study.uploads.select_related("run")

    @column
    def state(
        self, row: Upload
    ) -> Literal["waiting", "queued", "running", "failed", "cancelled", "refused", "checked", "done"]:
        """`refused` has bad rows, and `checked` is a dry run that found none."""
        return row.state  # type: ignore[return-value]

    @detail
    def progress(self, row: Upload) -> float:
        """From 0 to 1."""
        return 1 if row.outcome else row.run.progress if row.run else 0

    @detail
    def outcome(self, row: Upload) -> Counts | None:
        """What `load --json` prints."""
        return row.outcome

    @extend_schema(request=SentFile)
    def create(self, request: Request, **address: Any) -> Response:
        """Import a file, all or nothing. The answer is 200, or 202 for a large file, which a worker takes.

        A small file with bad rows gives 400, which names them.
        """
        kind, file, options = _sent(request)
        upload = uploads.receive(study=self.study, kind=kind, file=file, by=caller(request))
        uploads.begin(upload=upload, options=options, by=caller(request))
        upload.refresh_from_db()
        if not upload.run and (outcome := Outcome(**upload.outcome or {})).problems:
            rest = f"\nAll are at {request.path}{upload.pk}/." if len(outcome.problems) > PROBLEMS_SHOWN else ""
            raise TriadError(outcome.refusal + rest)
        return self.show(upload.pk, 202 if upload.run else 200)

    @extend_schema(request=SentFile, responses=answers(Preview))
    @action(["post"], detail=False)
    def preview(self, request: Request, **address: Any) -> Response:
        """See how a file would be read: its columns, the one for each field, and its first rows. Nothing is kept."""
        kind, file, options = _sent(request)
        reading = uploads.preview(file, kind, options)
        found = {"columns": reading.table.header, "mapping": reading.mapping, "missing": reading.missing}
        return Response(found | {"rows": reading.shown_records(), "layout": reading.layout.name} | reading.credit)

    @extend_schema(responses=list[Kind])
    @action(detail=False)
    def kinds(self, request: Request, **address: Any) -> Response:
        """The kinds of file, with their fields."""
        return Response(
            [
                {"name": name, "title": kind.title, "required": [*kind.required], "optional": [*kind.optional]}
                for name, kind in KINDS.items()
            ]
        )


extend_schema(responses={status: Imports.serializer(alone=True) for status in (200, 202)})(Imports.create)


class Batches(StudyRecords):
    """The files that have changed the study, however they came, each with its credit and licence."""

    model, section, readers = Batch, SECTION, ADMINS
    fields = ["kind", "file_name", "sha256", "credit", "licence", "added", "published_at"]
    filters = ["kind"]

    def rows(self) -> QuerySet[Batch]:
        return self.study.batches.published()
