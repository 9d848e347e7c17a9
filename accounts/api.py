"""What all REST routes share: the token, the study check and the error shape."""

from collections.abc import Collection
from typing import Any

from rest_framework import exceptions
from rest_framework.authentication import TokenAuthentication
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import study_for
from accounts.models import Study, User
from accounts.tokens import token_owner
from pipeline.errors import TriadError


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        user = token_owner(key)
        if user is None:
            raise exceptions.AuthenticationFailed("This token is unknown or revoked.")
        return user, None


def caller(request: Request) -> User:
    assert isinstance(request.user, User)
    return request.user


def api_study(request: Request, slug: str, roles: Collection[str]) -> Study:
    return study_for(caller(request), slug, roles)[0]


def error_response(error: Exception, context: dict[str, Any]) -> Response | None:
    """Every error is {"detail": message}."""
    from rest_framework.views import exception_handler  # it imports this module, through the settings

    if isinstance(error, TriadError):
        return Response({"detail": str(error)}, status=400)
    return exception_handler(error, context)
