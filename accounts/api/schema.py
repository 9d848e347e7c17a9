"""How routes are described in the OpenAPI schema."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from drf_spectacular.openapi import AutoSchema
from pydantic import BaseModel

from accounts.api.errors import MEANINGS

Json = dict[str, Any]
Endpoint = tuple[str, str, str, Any]
V = TypeVar("V")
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


@dataclass(frozen=True)
class Variant:
    title: str
    description: str
    body: type[BaseModel]


def one_route_per_name(variants: Callable[[], Mapping[str, Variant]]) -> Callable[[V], V]:
    """For a view whose body depends on the `name` in its address. The schema has a typed route for each name."""

    def decorate(view: Any) -> Any:
        view.cls.variants = staticmethod(variants)
        return view

    return decorate


def spell_out_names(endpoints: list[Endpoint]) -> Iterator[Endpoint]:
    for path, *rest, view in endpoints:
        names = view.cls.variants() if hasattr(view.cls, "variants") else ["{name}"]
        yield from ((path.replace("{name}", name), rest[0], rest[1], view) for name in names)


class Schema(AutoSchema):
    """Adds what every route has in common, so that a route declares only its parameters and its success."""

    @property
    def _words(self) -> list[str]:
        return re.findall(r"[\w{}]+", re.sub(r"^/api/v1/(studies/\{slug\}/(?=.))?", "", self.path).replace("-", "_"))

    @property
    def _variant(self) -> Variant | None:
        variants: Mapping[str, Variant] = getattr(self.view, "variants", dict)()
        return variants.get(self.path.split("/")[-3])

    def get_operation_id(self) -> str:
        *words, last = self._words
        named = [word for word in words if not word.startswith("{")]
        return "_".join([self.method.lower(), *named, re.sub(r"\{(\w+)\}", r"by_\1", last)])

    def get_tags(self) -> list[str]:
        return [getattr(self.view, "section", "") or self._words[0].capitalize()]

    def get_summary(self) -> str:
        """The first sentence of the view's docstring."""
        return self._variant.title if self._variant else re.split(r"\.(?:\s|$)", self.get_description())[0]

    def get_description(self) -> str:  # type: ignore[override]
        own: str = super().get_description()
        return f"{self._variant.description}\n\n{own}" if self._variant else own

    def get_request_serializer(self) -> Any:
        return self._variant.body if self._variant else super().get_request_serializer()

    def get_operation(self, *args: Any, **kwargs: Any) -> Json | None:
        if operation := super().get_operation(*args, **kwargs):
            statuses = [400, 401, 403, 404, *([413, 415] if "requestBody" in operation else []), 429]
            for status in statuses:
                operation["responses"].setdefault(str(status), {"$ref": f"#/components/responses/{status}"})
        return operation


def add_errors(result: Json, **context: Any) -> Json:
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    result["components"].setdefault("schemas", {})["Error"] = ERROR
    result["components"]["responses"] = {
        str(status): {"description": meaning, "content": content} for status, meaning in MEANINGS.items()
    }
    return result
