"""How routes are described in the OpenAPI schema."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import resolve_type_hint
from pydantic import BaseModel

from accounts.api.errors import MEANINGS

Json = dict[str, Any]
Endpoint = tuple[str, str, str, Any]
ERROR = {
    "type": "object",
    "properties": {
        "detail": {"type": "string", "description": "The cause, and what to do about it."},
        "fields": {
            "type": "object",
            "additionalProperties": {"type": "string"},
            "description": "What is wrong with each parameter, if the error is about parameters.",
        },
    },
    "required": ["detail", "fields"],
    "additionalProperties": False,
}


def answers(shape: type, status: int = 200) -> dict[int, Json]:
    """For `extend_schema(responses=...)`, which takes a list of TypedDicts but not one alone."""
    return {status: resolve_type_hint(shape)}


@dataclass(frozen=True)
class Variant:
    """A view whose body depends on the `name` in its address has `variants`: one of these for each name."""

    title: str
    description: str
    body: type[BaseModel]
    in_presets: Collection[str] = ()  # parameters that the body may lack even if they have no default

    @property
    def schema(self) -> Json:
        found = self.body.model_json_schema()
        return found | {"required": [name for name in found.get("required", []) if name not in self.in_presets]}


def _variants(view: Any) -> Mapping[str, Variant]:
    return view.variants() if hasattr(view, "variants") else {}


def spell_out_names(endpoints: list[Endpoint]) -> list[Endpoint]:
    """Gives each variant a route of its own, with its typed body."""
    return [
        (path.replace("{name}", name), pattern, method, view)
        for path, pattern, method, view in endpoints
        for name in _variants(view.cls) or ["{name}"]
    ]


class Schema(AutoSchema):
    """Adds what every route has in common, so that a route declares only its parameters and its success."""

    @property
    def _words(self) -> list[str]:
        return re.findall(r"[\w{}]+", re.sub(r"^/api/v1/(studies/\{slug\}/(?=.))?", "", self.path).replace("-", "_"))

    @property
    def _variant(self) -> Variant | None:
        return _variants(self.view).get(self.path.split("/")[-3])

    def get_operation_id(self) -> str:
        *words, last = self._words
        named = [word for word in words if not word.startswith("{")]
        return "_".join([self.method.lower(), *named, re.sub(r"\{(\w+)\}", r"by_\1", last)])

    def get_tags(self) -> list[str]:
        return [getattr(self.view, "section", "") or self._words[0].capitalize()]

    def _headed(self, description: str) -> Json:
        """A description's first sentence is the route's summary."""
        first, *rest = re.split(r"\.(?:\s+|$)", description, maxsplit=1)
        if self._variant:
            first, rest = f"{first}: {self._variant.title}", [self._variant.description, *rest]
        elif getattr(self.view, "action", "") == "retrieve":
            first += " (one of them)"
        return {"summary": first, "description": "\n\n".join(rest).strip()}

    def get_override_parameters(self) -> list[Any]:
        query = self.view.get_query_class() if hasattr(self.view, "get_query_class") else None
        return [query] if query and query().fields else []

    def get_request_serializer(self) -> Any:
        if self._variant:  # in place, since a component goes by its class's name, which two stages may share
            return {"application/json": self._variant.schema}
        return super().get_request_serializer()

    def get_operation(self, *args: Any, **kwargs: Any) -> Json | None:
        if operation := super().get_operation(*args, **kwargs):
            if "summary" not in operation:
                operation |= self._headed(operation.get("description", ""))
            statuses = [400, 401, 403, 404, *([413, 415] if "requestBody" in operation else []), 429]
            for status in statuses:
                operation["responses"].setdefault(str(status), {"$ref": f"#/components/responses/{status}"})
        return operation


def _spell_null(value: Any) -> Any:
    if isinstance(value, list):
        return [_spell_null(each) for each in value]
    if not isinstance(value, dict):
        return value
    found = {name: _spell_null(each) for name, each in value.items() if name != "nullable"}
    if "enum" in found and "null" in found.get("type", ()) and None not in found["enum"]:
        found["enum"].append(None)
    return {"anyOf": [found, {"type": "null"}]} if value.get("nullable") else found


def spell_null(result: Json, **context: Any) -> Any:
    """drf-spectacular writes OpenAPI 3.0's `nullable` in a TypedDict, and leaves null out of a Literal's values."""
    return _spell_null(result)


def add_errors(result: Json, **context: Any) -> Json:
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    result["components"].setdefault("schemas", {})["Error"] = ERROR
    result["components"]["responses"] = {
        str(status): {"description": meaning, "content": content} for status, meaning in MEANINGS.items()
    }
    return result
