"""What all REST routes share. Here: who is calling, and whether they may."""

from collections.abc import Collection
from typing import Any

from rest_framework import exceptions
from rest_framework.authentication import TokenAuthentication
from rest_framework.request import Request
from rest_framework.throttling import SimpleRateThrottle

from accounts.access import study_for
from accounts.models import Study, User
from accounts.tokens import token_owner
from pipeline.digest import digest


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, str]:
        user = token_owner(key)
        if user is None:
            raise exceptions.AuthenticationFailed("This token is unknown or revoked.")
        return user, digest(key)


class TokenThrottle(SimpleRateThrottle):
    """Keeps a runaway script from slowing the reviewers down."""

    rate = "12000/minute"

    def get_cache_key(self, request: Request, view: Any) -> str:
        return f"requests-{request.auth}"


def caller(request: Request) -> User:
    assert isinstance(request.user, User)
    return request.user


def api_study(request: Request, slug: str, roles: Collection[str]) -> Study:
    return study_for(caller(request), slug, roles)[0]
