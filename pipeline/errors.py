from collections.abc import Mapping
from typing import Any


class TriadError(Exception):
    """A failure that the user can mend. The message names the cause and what to do, and is shown as it is."""


def complaint(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors, as a sentence."""
    return str(error["msg"]).removeprefix("Value error, ").rstrip(".") + "."
