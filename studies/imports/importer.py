"""What each kind of file declares: its columns, the published layouts that it knows, and what a row becomes."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from pydantic import TypeAdapter, ValidationError

from accounts.models import Study
from pipeline.errors import TriadError
from pipeline.tables import Table
from studies.corpus.models import IMPORT
from studies.imports.writing import Change

STARTER = Path(__file__).resolve().parent.parent / "starter"
SPREADSHEET_ERRORS = frozenset({"#NAME?", "#REF!", "#VALUE!", "#N/A", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!"})
PROBLEMS_SHOWN = 20
Record = dict[str, str]


@dataclass
class Outcome:
    added: int = 0
    skipped: int = 0
    updated: int = 0
    retired: int = 0
    problems: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unit: str = "Line"  # what a problem's `line` counts
    unread: list[str] = field(default_factory=list)  # the file's other columns
    credit: str = ""
    licence: str = ""

    @property
    def summary(self) -> str:
        counts = {"added": self.added, "already there or left out": self.skipped, "mended": self.updated}
        counts["retired"] = self.retired
        return ", ".join(f"{number:,} {name}" for name, number in counts.items() if number or name == "added") + "."

    @property
    def refusal(self) -> str:
        lines = [
            f"{self.unit} {each['line']}: {each['problem']}" if each["line"] else each["problem"]
            for each in self.problems[:PROBLEMS_SHOWN]
        ]
        more = len(self.problems) - len(lines)
        return "\n".join(["Nothing was imported.", *lines, *([f"…and {more:,} more."] if more else [])])


@dataclass(frozen=True)
class Layout:
    """A published file's layout, with the credit that its makers ask for."""

    name: str = ""
    credit: str = ""
    licence: str = ""


PLAIN = Layout()


class Importer(ABC):
    """Checks one kind of file against a study, and writes nothing. `add` sees each record in turn."""

    title: ClassVar[str]
    required: ClassVar[Mapping[str, tuple[str, ...]]]
    """Fields, each with the other names that its column may have, the likeliest first."""
    optional: ClassVar[Mapping[str, tuple[str, ...]]] = {"source": ()}
    example: ClassVar[str]
    """The starter file whose first rows are its template."""
    may_be_empty: ClassVar[tuple[str, ...]] = ()
    max_cell: ClassVar[int] = 20_000

    def __init__(self, study: Study, outcome: Outcome, layout: Layout, *, replace: bool) -> None:
        self.study, self.outcome, self.layout, self.replace = study, outcome, layout, replace
        self.begin()

    @abstractmethod
    def begin(self) -> None:
        """Reads what it needs of the study."""

    @abstractmethod
    def add(self, record: Record) -> None:
        """Raises a TriadError for a bad record."""

    @abstractmethod
    def changes(self) -> Sequence[Change]:
        """Each after those that it refers to. It also fills in the outcome."""

    @classmethod
    def recognise(cls, table: Table, path: Path) -> tuple[Table, Layout]:
        """The layout that the file is in, and the file as a flat table."""
        return table, PLAIN

    def check(self, record: Record) -> None:
        for name in self.required:
            if not record[name] and name not in self.may_be_empty:
                raise TriadError(f"“{name}” is empty.")
        whole = "".join(record.values())
        if len(whole) <= self.max_cell and whole.isprintable() and "#" not in whole:
            return
        for name, value in record.items():
            record[name] = value.replace("\r\n", "\n").replace("\r", "\n")
            if len(value) > self.max_cell:
                raise TriadError(f"“{name}” has {len(value):,} characters, and the limit is {self.max_cell:,}.")
            if "\0" in value or value != value.encode(errors="replace").decode():
                raise TriadError(f"“{name}” holds a character that isn't text.")
            if value in SPREADSHEET_ERRORS:
                raise TriadError(f"“{name}” is a spreadsheet's error, {value}. Type the text after an apostrophe.")


def short(record: Record, name: str, limit: int = 100) -> str:
    if len(record[name]) > limit:
        raise TriadError(f"“{name}” has {len(record[name]):,} characters, and the limit is {limit}.")
    return " ".join(record[name].split())


def loosely(text: str) -> str:
    """The form in which a text that names something in the study is compared."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def json_cell(record: Record, name: str, shape: Any) -> Any:
    """The list or object that a cell holds as JSON, or None if it is empty."""
    try:
        if "\\u0000" not in record[name]:
            return _adapter(shape).validate_json(record[name]) if record[name] else None
    except ValidationError as error:
        raise TriadError(f"“{name}” is not the JSON that Triad exports there: {error.errors()[0]['msg']}.") from error
    raise TriadError(f"“{name}” holds a character that isn't text.")


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def source_of(record: Record) -> str:
    return short(record, "source") or IMPORT
