"""The one shape of every error under /api/."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import RequestDataTooBig
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.views import exception_handler

from accounts.api.reading import TooLarge
from pipeline.errors import TriadError

MEANINGS = {
    400: "The request can't be read, or can't be done as things stand.",
    401: "Send a token, in the header “Authorization: Bearer TOKEN”. Make one on your account page.",
    403: "Your role in the study does not allow this.",
    404: "There is no such route or record. The routes are listed at /api/v1/docs/.",
    405: "This address does not take that method.",
    413: "The request's body is too large.",
    415: "This route does not read that Content-Type. Most read application/json.",
    429: "This token has made too many requests. Wait for as many seconds as Retry-After says.",
    500: "Something went wrong in the server. Its log has the cause.",
}
"""For the schema, and for an error that comes with no message of its own."""


def error_body(detail: str, fields: Mapping[str, str] | None = None) -> dict[str, Any]:
    return {"detail": detail, "fields": fields or {}}


def _text(detail: Any) -> str:
    """DRF nests its messages as deeply as the serializer that made them."""
    if isinstance(detail, dict):
        return " ".join(f"{name}: {_text(each)}" if name else _text(each) for name, each in detail.items())
    return " ".join(map(_text, detail)) if isinstance(detail, list) else str(detail)


def error_response(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, TriadError):
        error = exceptions.ValidationError([str(error)])
    elif isinstance(error, RequestDataTooBig):
        error = TooLarge(MEANINGS[413])
    if response := exception_handler(error, context):
        found = response.data
        if isinstance(error, exceptions.NotAuthenticated | exceptions.UnsupportedMediaType):
            response.data = error_body(MEANINGS[response.status_code])
        elif isinstance(error, exceptions.ValidationError):
            named = found.items() if isinstance(found, dict) else ()
            response.data = error_body(_text(found), {name: _text(each) for name, each in named if name})
        else:
            response.data = error_body(_text(found["detail"]))
    return response
