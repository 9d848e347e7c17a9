import hashlib
import json


def digest(value: object) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def seed_from(value: object) -> int:
    """A random seed that only this JSON value decides."""
    return int(digest(value)[:15], 16)
