"""Reads a request's JSON body and its query. What is misspelt or of the wrong type is refused, not passed over."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import IO, Any, TypeVar

import pydantic
from django.db.models import BigIntegerField
from rest_framework import serializers
from rest_framework.exceptions import APIException, ParseError, ValidationError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from pipeline.errors import complaint

MAX_BODY_BYTES = 2**20
MAX_DEPTH = 20
NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # JSON can spell these, but PostgreSQL and UTF-8 can't hold them
Fields = Mapping[str, serializers.Field[Any, Any, Any, Any]]
M = TypeVar("M", bound=pydantic.BaseModel)


class TooLarge(APIException):
    status_code = 413


class AlwaysJson(DefaultContentNegotiation):
    """A file's format is in its address, so a client that accepts only that format is not turned away."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        first = next(iter(renderers))
        return first, first.media_type


class BoundedJsonParser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        body, too_deep = stream.read(MAX_BODY_BYTES + 1), f"A JSON body may nest {MAX_DEPTH} levels deep, at most."
        if len(body) > MAX_BODY_BYTES:
            raise TooLarge(f"A JSON body may have {MAX_BODY_BYTES // 2**20} MiB. Send data as a file, to an import.")
        try:
            level = [value := json.loads(body)]
        except RecursionError as error:
            raise ParseError(too_deep) from error
        except ValueError as error:
            raise ParseError(f"The body is not valid JSON: {error}.") from error
        for _ in range(MAX_DEPTH + 1):
            if any(isinstance(each, str) and NOT_TEXT.search(each) for each in level):
                raise ParseError("The body holds a null character, or half of a surrogate pair. Take it out.")
            if not (nests := [each for each in level if isinstance(each, list | dict)]):
                return value
            level = [inner for each in nests for inner in ([*each, *each.values()] if isinstance(each, dict) else each)]
        raise ParseError(too_deep)


class Body(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", str_strip_whitespace=True)


def _unknown(known: Iterable[str]) -> str:
    return f"There is no such parameter. This route has {', '.join(known) or 'none'}."


def read_body(request: Request, model: type[M], preset: Mapping[str, Any] | None = None) -> M:
    """No body is an empty object. `preset` has values for what the body leaves out."""
    if not isinstance(request.data, dict):
        raise ParseError("Send the parameters as a JSON object.")
    try:
        return model.model_validate({**(preset or {}), **request.data}, strict=True)
    except pydantic.ValidationError as error:
        problems = {
            str(each["loc"][0] if each["loc"] else ""): _unknown(model.model_fields)
            if each["type"] == "extra_forbidden"
            else complaint(each)
            for each in error.errors()[:20]
        }
        raise ValidationError(problems) from error


def id_field(help_text: str = "") -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=BigIntegerField.MAX_BIGINT, help_text=help_text)


def query_of(fields: Fields) -> type[serializers.Serializer[Any]]:
    """A query's parameters, for `read_query` and for the schema. All are optional."""

    class Query(serializers.Serializer[Any]):
        def get_fields(self) -> dict[str, Any]:
            found = super().get_fields()
            for field in found.values():
                field.required = False
            return found

    return type("Query", (Query,), dict(fields))


def read_query(request: Request, query: type[serializers.Serializer[Any]]) -> dict[str, Any]:
    reader = query(data=request.query_params.dict())
    for name, values in request.query_params.lists():
        if name not in reader.fields or len(values) > 1:
            raise ValidationError({name: "Give it only once." if name in reader.fields else _unknown(reader.fields)})
    reader.is_valid(raise_exception=True)
    return dict(reader.validated_data)
