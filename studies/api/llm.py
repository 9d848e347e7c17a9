"""The LLM's roles, their prompts, and the calls that were made."""

from typing import Any, TypedDict

from django.db.models import Q, QuerySet
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.decorators import action, api_view
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import READERS
from accounts.api import api_study, caller
from accounts.api.reading import Body, id_field, query_of, read_body
from accounts.api.records import StudyRecords, where
from accounts.api.schema import answers
from accounts.models import Study
from annotation.api import Revealing
from studies.llm import prompts
from studies.llm.models import Call, Prompt
from studies.llm.roles import ROLES, Role
from studies.llm.usage import usage

SECTION = "LLM"


class Instructions(TypedDict):
    role: str
    description: str
    version: int
    text: str
    built_in: str
    closing: str
    placeholders: list[str]
    required: list[str]


def _instructions(study: Study, role: Role[Any]) -> Instructions:
    current = prompts.versions(study, role)[0]
    return {
        "role": role.name,
        "description": role.description,
        "version": current.version,
        "text": current.text,
        "built_in": role.prompt,
        "closing": prompts.closing(role),
        "placeholders": role.placeholders,
        "required": list(role.required),
    }


@extend_schema(responses=list[Instructions], tags=[SECTION])
@api_view()
def roles(request: Request, slug: str) -> Response:
    """The LLM's roles, each with its current prompt. Version 0 is the built-in one."""
    study = api_study(request, slug, READERS)
    return Response([_instructions(study, role) for role in ROLES.values()])


class NewPrompt(Body):
    role: str = Field(json_schema_extra={"enum": list(ROLES)})
    text: str = Field(max_length=prompts.MAX_LENGTH)


class Prompts(StudyRecords):
    """The prompts that the study has saved."""

    model, section = Prompt, SECTION
    fields = ["role", "version", "text", "created_at"]
    through = {"created_by": "created_by__username"}
    filters = ["role"]

    def rows(self) -> QuerySet[Prompt]:
        return self.study.prompts.all()

    @extend_schema(request=NewPrompt, responses=answers(Instructions))
    def create(self, request: Request, **address: Any) -> Response:
        """Reword a role's prompt. What was made with another text turns stale."""
        body = read_body(request, NewPrompt)
        if body.role not in ROLES:
            raise ValidationError({"role": f"Choose one of {', '.join(ROLES)}."})
        prompts.save_prompt(study=self.study, role=ROLES[body.role], text=body.text, by=caller(request))
        return Response(_instructions(self.study, ROLES[body.role]))


class Usage(TypedDict):
    calls: int
    copies: int
    unparsed: int
    uncounted: int
    tokens_in: int
    tokens_out: int


class Calls(Revealing):
    """Every call to an LLM. Those of a failed run show why it failed."""

    model, section = Call, SECTION
    filters = ["run", "role", "prompt_version", "model", "reused"]
    fields = [*filters, "subject", "prompt", "thinking", "text", "ended", "problem", "max_tokens", "prompt_tokens"]
    fields += ["reply_tokens", "created_at"]
    params = {"parsed": serializers.BooleanField(help_text="Its reply could be read.")}

    def rows(self) -> QuerySet[Call]:
        return Call.objects.filter(run__study=self.study)

    def listed(self) -> QuerySet[Call]:
        return where(self.rows(), Q(problem=""), self.query.get("parsed"))

    def get_query_class(self) -> type[serializers.Serializer[Any]]:
        return query_of({"run": id_field()}) if self.action == "usage" else super().get_query_class()

    @extend_schema(responses=answers(Usage))
    @action(detail=False)
    def usage(self, request: Request, **address: Any) -> Response:
        """What the calls cost. Copies of earlier calls cost nothing, and uncounted ones came with no token count."""
        return Response(usage(self.rows().filter(**self.query)))
