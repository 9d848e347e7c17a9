"""Prompts with {{placeholders}}. They are plain text, not a template language: an edited one can run nothing."""

import re
from collections.abc import Mapping

PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def placeholders(template: str) -> set[str]:
    return set(PLACEHOLDER.findall(template))


def fill(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that a value which itself spells a placeholder stays as it is."""
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)
