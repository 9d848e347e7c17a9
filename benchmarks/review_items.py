"""The items and the logins that both sides of the review benchmark use."""

from collections.abc import Iterator
from typing import Any

from benchmarks import starter

ADMIN, REVIEWER, PASSWORD = "lead", "reviewer@example.org", "a long benchmark password"
RATERS = 10


def situations(size: int) -> Iterator[dict[str, Any]]:
    """Starter situations, numbered so that all differ, each with its trait and that trait's six facets."""
    described = [(row["trait"], row["facet"], row) for row in starter.rows("traits.csv")]

    def description(name: str, row: dict[str, str]) -> dict[str, str]:
        return {"name": name, **{key: row[key] for key in ("definition", "low", "high")}}

    shown = {trait: {"trait": description(trait, row)} for trait, facet, row in described if not facet}
    facets = {name: [description(f, row) for trait, f, row in described if f and trait == name] for name in shown}
    rows = starter.rows("situations.csv")
    for number in range(size):
        row = rows[number % len(rows)]
        yield {"situation": f"{row['situation']} ({number})", **shown[row["trait"]], "facets": facets[row["trait"]]}
