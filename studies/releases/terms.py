"""What a release says of its labels, its licence and how to cite it, in the same words wherever it says so."""

from collections.abc import Mapping
from typing import Any

from pipeline.tables import fold

Manifest = Mapping[str, Any]
COUNTED = ("source", "label_source", "status")


def title(manifest: Manifest) -> str:
    return f"{manifest['study']}, release {manifest['name']}"


def citation(manifest: Manifest) -> str:
    year = f"({manifest['frozen_at'][:4]})"
    return (
        f"{manifest['creator']} {year}. {title(manifest)} [Data set]."
        if manifest["creator"]
        else f"{title(manifest)} {year} [Data set]."
    )


def label_counts(manifest: Manifest) -> list[dict[str, Any]]:
    """The datasets, with each of their counts as a phrase such as “model: 40, majority: 2”."""
    return [
        each | {name: ", ".join(f"{value}: {count:,}" for value, count in each[name].items()) for name in COUNTED}
        for each in manifest["datasets"]
    ]


def licences(manifest: Manifest) -> list[str]:
    """The study's own, and then those of imported files, each once."""
    stated = [manifest["licence"], *(each["licence"] for each in manifest["imports"])]
    found: dict[str, str] = {}
    for licence in filter(None, stated):
        found.setdefault(fold(licence), licence)
    return list(found.values())
