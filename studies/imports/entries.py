"""Collects the unchanging entries of a file, and writes those that the study lacks."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from json.encoder import encode_basestring_ascii
from typing import Any

from django.db import connection, models

from accounts.models import Study
from pipeline.digest import digest
from studies.corpus.models import Entry
from studies.imports.importer import Outcome
from studies.imports.writing import CHUNK, Writer, insert_rows, update_rows


@dataclass(slots=True, eq=False)
class Row:
    """An entry, stored or new. It is far lighter than a model, which counts at 200,000 of them."""

    digest: str
    fields: dict[str, Any]
    pk: int | None = None
    retired: bool = False


def _digest(identity: Sequence[Any]) -> str:
    """Equal to `digest`, in a third of the time where all is text."""
    try:
        return sha256(f"[{','.join(map(encode_basestring_ascii, identity))}]".encode()).hexdigest()
    except TypeError:
        return digest(identity)


class Entries:
    """`reads` names the fields that stored rows come with, and `mends` those of them that a file may correct."""

    def __init__(self, model: type[Entry], study: Study, *, reads: Sequence[str] = (), mends: Sequence[str] = ()):
        self.model, self.mends, names = model, mends, (*reads, *mends)
        found = model._default_manager.filter(study=study, run=None).values_list("digest", "pk", "retired", *names)
        self.stored = {
            key: Row(key, dict(zip(names, values, strict=True)), pk, retired) for key, pk, retired, *values in found
        }
        self.seen: dict[str, Row] = {}
        self.rows = self.mended = 0
        self.updates: dict[str, list[tuple[object, object]]] = defaultdict(list)
        self.new: list[Row] = []

    def add(self, identity: Sequence[object], /, **fields: Any) -> Row:
        """The entry with this identity: a new one, unless the study or the file already has it.

        A field that refers to something takes anything that will have a `pk` when the entry is written.
        """
        key = _digest(identity)
        self.rows += 1
        row = self.seen.get(key)
        if row is None:
            row = self.seen[key] = self.stored.get(key) or Row(key, fields)
            if row.pk:
                self._mend(row, fields)
        return row

    def _mend(self, row: Row, fields: dict[str, Any]) -> None:
        """Corrects what a stored entry belongs to. Its text, which is its identity, stays."""
        given = {name: getattr(fields[name], "pk", fields[name]) for name in self.mends}
        changed = {name: value for name, value in given.items() if value and value != row.fields[name]}
        for name, value in changed.items():
            self.updates[name].append((value, row.pk))
        self.mended += bool(changed) and not row.retired

    def settle(self, outcome: Outcome | None = None, *, replace: bool = False) -> "Entries":
        """Works out what will change, once the whole file has been seen."""
        self.new = [row for row in self.seen.values() if row.pk is None]
        back = [row for row in self.seen.values() if row.retired]
        gone = [row for key, row in self.stored.items() if replace and not row.retired and key not in self.seen]
        self.updates["retired"] = [(not row.retired, row.pk) for row in (*back, *gone)]
        if outcome:
            outcome.added, outcome.updated, outcome.retired = len(self.new) + len(back), self.mended, len(gone)
            outcome.skipped += self.rows - outcome.added - outcome.updated
        return self

    def size(self) -> int:
        return len(self.new) + sum(map(len, self.updates.values()))

    def write(self, writer: Writer) -> None:
        shared = {"study": writer.batch.study_id, "batch": writer.batch.pk, "retired": False}
        for start in range(0, len(self.new), CHUNK):
            rows = self.new[start : start + CHUNK]
            columns: dict[str, list[Any]] = {name: [value] * len(rows) for name, value in shared.items()}
            columns["digest"] = [row.digest for row in rows]
            for name in rows[0].fields:
                columns[name] = self._prepared(name)([row.fields[name] for row in rows])
            values = list(zip(*columns.values(), strict=True))
            with writer.turn(len(rows)):
                last = self.model._base_manager.values_list("pk", flat=True).last() or 0
                insert_rows(self.model, list(columns), values)
            written = self.model._base_manager.filter(pk__gt=last, batch=writer.batch).values_list("pk", flat=True)
            for row, key in zip(rows, written, strict=True):
                row.pk = key

    def _prepared(self, name: str) -> Callable[[list[Any]], list[Any]]:
        field = self.model._meta.get_field(name)
        if isinstance(field, models.JSONField):
            return lambda values: [field.get_db_prep_save(value, connection) for value in values]
        return (lambda values: [value and value.pk for value in values]) if field.is_relation else list

    def publish(self) -> None:
        for name, pairs in self.updates.items():
            update_rows(self.model, name, "id", pairs)
