"""Keeps what is slow to work out, for exactly as long as it holds."""

from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def kept_while(stamp: Callable[[Any], Hashable], size: int = 8) -> Callable[[F], F]:
    """`stamp` of the first argument must be quick, and take a new value whenever the result could change.

    It is read from the database at each call, so no process needs telling of a change. The result is shared between
    requests, and must not be altered.
    """

    def decorate(function: F) -> F:
        kept = lru_cache(size)(lambda _, *arguments: function(*arguments))
        return cast(F, wraps(function)(lambda first, *rest: kept(stamp(first), first, *rest)))

    return decorate
