import hashlib
import json
from collections.abc import Callable

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest(value: object) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(_canonical(value).encode()).hexdigest()


def digester(fill: Callable[[str], object]) -> Callable[[str], str]:
    """text -> `digest(fill(text))`, for a large value that has the text in one place, and no null character."""
    before, after = _canonical(fill("\0")).split(_canonical("\0"))
    return lambda text: hashlib.sha256(f"{before}{_canonical(text)}{after}".encode()).hexdigest()


def seed_from(value: object) -> int:
    """A random seed that only this JSON value decides."""
    return int(digest(value)[:15], 16)
