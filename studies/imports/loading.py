"""The one path that every kind of file takes into a study."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from django.db import transaction

from accounts.membership import ensure_study
from accounts.models import Study
from pipeline.errors import TriadError
from pipeline.tables import fold, read_table

MAX_CELL = 20_000
Record = dict[str, Any]


@dataclass
class Outcome:
    added: int = 0
    skipped: int = 0
    updated: int = 0
    retired: int = 0
    problems: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Importer(ABC):
    """Reads one kind of file. `add` sees each record, and `save` writes what is left to write."""

    required: ClassVar[Mapping[str, tuple[str, ...]]]
    """Columns, each with its other names."""
    optional: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    def __init__(self, study: Study, outcome: Outcome) -> None:
        self.study, self.outcome = study, outcome

    @abstractmethod
    def add(self, record: Record) -> None:
        """Raises a TriadError for a bad record."""

    @abstractmethod
    def save(self, *, replace: bool) -> None: ...

    @classmethod
    def read(cls, path: Path) -> Iterator[tuple[int, Record]]:
        """Each record with its line."""

        def columns(header: list[str]) -> dict[str, int]:
            folded = [fold(cell) for cell in header]
            names = (
                (name, fold(each))
                for name, others in {**cls.optional, **cls.required}.items()
                for each in (*others, name)
            )
            return {name: folded.index(spelling) for name, spelling in names if spelling in folded}

        table = read_table(path, lambda header: cls.required.keys() <= columns(header).keys())
        found = columns(table.header)
        if missing := [name for name in cls.required if name not in found]:
            raise TriadError(
                f"{path.name} has no column {' or '.join(f'“{name}”' for name in missing)}. It needs "
                f"{', '.join(cls.required)}, and has {', '.join(table.header)[:300]}."
            )
        for line, cells in table.rows:
            yield (
                line,
                dict.fromkeys(cls.optional, "") | {name: cells[at].replace("\r\n", "\n") for name, at in found.items()},
            )

    @classmethod
    def check(cls, record: Record) -> None:
        for name, value in record.items():
            if name in cls.required and not value:
                raise TriadError(f"“{name}” is empty.")
            if isinstance(value, str) and len(value) > MAX_CELL:
                raise TriadError(f"“{name}” has {len(value):,} characters, and the limit is {MAX_CELL:,}.")
            if isinstance(value, str) and ("\0" in value or value != value.encode(errors="replace").decode()):
                raise TriadError(f"“{name}” holds a character that isn't text.")


def load(*, kind: type[Importer], path: Path, slug: str, replace: bool = False, dry_run: bool = False) -> Outcome:
    """Imports a file, creating the study if it is new. With any problem, nothing at all is written."""
    records, outcome = list(kind.read(path)), Outcome()
    if not records:
        raise TriadError(f"{path.name} has a header, but no rows.")
    with transaction.atomic():
        study = Study.objects.select_for_update(no_key=True).get(pk=ensure_study(slug=slug).pk)  # one import at a time
        importer = kind(study, outcome)
        for line, record in records:
            try:
                kind.check(record)
                importer.add(record)
            except TriadError as error:
                outcome.problems.append({"line": line, "problem": str(error)})
        if outcome.problems:
            outcome = Outcome(problems=outcome.problems)
        else:
            importer.save(replace=replace)
        transaction.set_rollback(dry_run or bool(outcome.problems))
    return outcome


def short(record: Record, name: str, limit: int = 100) -> str:
    if len(record[name]) > limit:
        raise TriadError(f"“{name}” has {len(record[name]):,} characters, and the limit is {limit}.")
    return " ".join(record[name].split())
