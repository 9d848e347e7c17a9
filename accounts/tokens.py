"""Personal API tokens."""

import secrets

from accounts.models import Token, User
from pipeline.digest import digest

MAX_NAME = 100


def issue_token(*, user: User, name: str) -> str:
    """Returns the secret, which can't be read again."""
    secret = "triad_" + secrets.token_urlsafe(32)
    Token.objects.create(user=user, name=name, digest=digest(secret))
    return secret


def token_owner(secret: str) -> User | None:
    return User.objects.filter(tokens__digest=digest(secret), is_active=True).first()
