"""Keeps an endpoint's key in the worker's environment, and out of everything that is stored or shown."""

import os
import re
from urllib.parse import urlsplit

from pipeline.errors import TriadError

KEY_VARIABLE = re.compile(r"TRIAD_LLM_KEY[A-Z0-9_]{0,60}")
"""Whoever starts a stage chooses the endpoint, so they must not be able to name the worker's other secrets."""
KEY = re.compile(r"[!-~]{8,}")
"""A shorter key would turn up in ordinary replies, and hiding it would damage them."""
HIDDEN = "[key]"

# No message here repeats its input, which may be a key that was pasted into the wrong field.


def check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        whole = False
    if not whole or not re.fullmatch(r"[!-~]+", url):
        raise TriadError("An endpoint is an http or https address, which usually ends in /v1.")
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise TriadError(
            "An endpoint's address is stored with the run, so it can't hold a user, a password or a query. "
            "Put the key in the worker's TRIAD_LLM_KEY, and name that variable."
        )


def check_key_variable(name: str) -> None:
    if not KEY_VARIABLE.fullmatch(name):
        raise TriadError(
            "Give the name of a variable on the worker, not the key itself. It is in capitals, and starts with "
            "TRIAD_LLM_KEY."
        )


def read_key(variable: str) -> str:
    check_key_variable(variable)
    key = os.environ.get(variable, "").strip()
    if not key:
        raise TriadError(f"{variable} is not set on this worker. Set it, restart the worker and retry.")
    if not KEY.fullmatch(key):
        raise TriadError(
            f"{variable} must hold at least 8 ASCII characters and no spaces. If the server needs no key, name no "
            "variable."
        )
    return key


def hide(key: str, text: str) -> str:
    """The text without the key, whether that is spelt plainly or with the escapes of JSON or URLs."""
    if not key:
        return text
    spellings = (rf"(?:\\{{0,3}}{re.escape(char)}|(?i:\\{{1,2}}u00{ord(char):x}|%{ord(char):x}))" for char in key)
    return re.sub("".join(spellings), HIDDEN, text)
