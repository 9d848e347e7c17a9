"""Keeps the lab's own addresses and folders out of a release."""

import re
from collections.abc import Mapping
from typing import Any

_local = re.compile(r"[/~.\\]|[A-Za-z]:[\\/]|\S*/\S*/\S*$").match
PRIVATE = ("endpoint", "key_variable")


def public_name(name: str) -> str:
    """A name on the Hub or at an endpoint as it is. Of a path on a worker, only the last part."""
    return re.split(r"[\\/]", name.rstrip("\\/"))[-1] if _local(name) else name


def public_source(source: str) -> str:
    """Text that a stage wrote has the source “model NAME”."""
    return f"model {public_name(source[6:])}" if source.startswith("model ") else source


def public_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A run's parameters or environment. `path` stays whole, since it lies inside an SAE's repository."""
    return {
        name: public_name(value) if isinstance(value, str) and name != "path" else value
        for name, value in settings.items()
        if not name.endswith(PRIVATE)
    }
