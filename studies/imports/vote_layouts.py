"""Label Studio's JSON export and Triad's own, each as a long table of votes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pipeline.errors import TriadError
from pipeline.tables import Table, cell_text, fold, from_records

TRIAD_COLUMNS = {"content_hash", "round", "task", "item", "current", "phase", "outcome"}
FROM_ANNOTATION = ("rater", "label", "comment", "seconds", "created_at")
ABOUT_A_VOTE = {
    fold(name) for name in (*FROM_ANNOTATION, "source", "phase", "reason", "seated", "sides_swapped", "gold_label")
}


def from_label_studio(table: Table, name: str) -> Table:
    """A row for each annotation, beside its task's data. Predictions, drafts and skips are not votes."""
    try:
        rows = [(number, row) for number, task in table.records for row in _annotations(task)]
    except (KeyError, TypeError, AttributeError) as error:
        raise TriadError(f"{name} is not a Label Studio export in the format “JSON” ({error!r}).") from error
    if not rows:
        raise TriadError(f"No task of {name} has an annotation. Predictions and drafts are not votes.")
    return from_records(rows, name, "Task")


def _annotations(task: dict[str, Any]) -> Iterator[dict[str, Any]]:
    # The data may have a `label` or a `source` of its own, which says nothing about a vote.
    data = {key: value for key, value in task["data"].items() if fold(key) not in ABOUT_A_VOTE}
    for annotation in task["annotations"]:
        values = [result["value"] for result in annotation["result"] if "value" in result]
        if annotation.get("was_cancelled") or not values:
            continue
        by = annotation["completed_by"]
        chosen = [each for value in values for each in value.get("choices", [])]
        chosen += [value[key] for value in values for key in ("rating", "number") if key in value]
        comments = [line for value in values if isinstance(value.get("text"), list) for line in value["text"]]
        said = (
            # By id, which every export has, so that one person is one rater however the file was exported.
            by and f"user {by['id'] if isinstance(by, dict) else by}",
            " and ".join(map(cell_text, chosen)),
            "\n".join(comments),
            annotation.get("lead_time"),
            annotation.get("updated_at"),
        )
        yield data | dict(zip(FROM_ANNOTATION, said, strict=True))


def from_triad(table: Table) -> Table:
    """The votes that stand: not changed since, and of the last round that decided the item, or else that had it."""
    at = {name: table.header.index(name) for name in (*TRIAD_COLUMNS, "imported_from") if name in table.header}

    def item(cells: list[str]) -> tuple[str, ...]:
        return tuple(cells[at[name]] for name in ("task", "content_hash", "imported_from") if name in at)

    def round_of(cells: list[str]) -> tuple[bool, int, str]:
        return bool(cells[at["outcome"]]), len(cells[at["round"]]), cells[at["round"]]

    last = {item(cells): round_of(cells) for _, cells in sorted(table.rows, key=lambda row: round_of(row[1]))}
    rows = [
        (line, cells)
        for line, cells in table.rows
        if fold(cells[at["current"]]) != "false" and round_of(cells) == last[item(cells)]
    ]
    gone = len(table.rows) - len(rows)
    notes = [f"{gone:,} votes were left out: they were changed, or another round took their place."] if gone else []
    header = ["item number" if name == "item" else name for name in table.header]  # it means nothing in another study
    return replace(table, header=header, rows=rows, notes=[*table.notes, *notes])
