"""Writes an import under a hidden batch, in transactions so short that reviewers go on voting, and publishes it."""

import contextlib
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any, Protocol

from django.apps import apps
from django.db import DatabaseError, connection, models, transaction
from django.utils import timezone

from accounts.models import Study
from pipeline.errors import TriadError
from pipeline.progress import Progress
from studies.imports.models import Batch, Importable

CHUNK = 5000
SILENCE = timedelta(seconds=15)
"""An import that has written nothing for this long is taken for dead."""


class Writer:
    def __init__(self, batch: Batch, rows: int, progress: Progress) -> None:
        self.batch, self.rows, self.written, self.progress = batch, rows, 0, progress

    @contextlib.contextmanager
    def turn(self, rows: int = 0) -> Iterator[None]:
        """One short transaction."""
        self.progress(self.written / max(1, self.rows))
        with transaction.atomic():
            began = time.monotonic()
            # An import that froze may wake after another has given it up, and cleared its rows away.
            if not Batch.objects.filter(pk=self.batch.pk).exclude(beat_at=None).update(beat_at=timezone.now()):
                raise TriadError("This import stalled, and another took its turn. Nothing was imported: try again.")
            yield
        self.written += rows
        # SQLite keeps no queue for its write lock: a waiting vote gets it only if it finds it free when it looks.
        time.sleep((time.monotonic() - began) / 3)


class Change(Protocol):
    """What an import does to one kind of thing."""

    def size(self) -> int:
        """The rows that it adds or alters."""

    def write(self, writer: Writer) -> None:
        """Writes what is new, where nobody sees it yet."""

    def publish(self) -> None:
        """Changes what was there already. It runs in the transaction that shows the batch."""


def write_batch(batch: Batch, changes: Sequence[Change], *, after: int | None, progress: Progress) -> bool:
    """All or nothing. Returns False, with nothing written, if the study has had an import since the batch `after`."""
    while not _take_turn(batch):
        progress(0)
        time.sleep(0.2)
    try:
        if last_published(batch.study) != after:
            return False
        writer = Writer(batch, sum(change.size() for change in changes), progress)
        for dead in batch.study.batches.filter(published_at=None, beat_at=None):
            _clear_away(dead, writer)
        for change in changes:
            change.write(writer)
        with writer.turn():
            for change in changes:
                change.publish()
            Batch.objects.filter(pk=batch.pk).update(published_at=timezone.now())
        return True
    finally:
        with contextlib.suppress(DatabaseError):  # then it falls silent, which the next import notices
            Batch.objects.filter(pk=batch.pk, published_at=None).update(beat_at=None)


def last_published(study: Study) -> int | None:
    return study.batches.published().values_list("pk", flat=True).last()


@transaction.atomic
def _take_turn(batch: Batch) -> bool:
    """Saves the batch, unless another import is writing to its study."""
    unfinished = Study.objects.select_for_update(no_key=True).get(pk=batch.study_id).batches.filter(published_at=None)
    batch.beat_at = now = timezone.now()
    unfinished.filter(beat_at__lt=now - SILENCE).update(beat_at=None)
    if unfinished.exclude(beat_at=None).exists():
        return False
    batch.save()
    return True


def _clear_away(dead: Batch, writer: Writer) -> None:
    """Its rows would stand in the way of the same content."""
    tables = [model for model in apps.get_models() if issubclass(model, Importable)]
    for model in reversed(tables):  # a model is defined after those that it refers to
        keys = list(model._base_manager.filter(batch=dead).values_list("pk"))
        for start in range(0, len(keys), CHUNK):
            with writer.turn():
                _execute(f"DELETE FROM {_table(model)} WHERE id = %s", keys[start : start + CHUNK])
    dead.delete()


def insert_rows(model: type[models.Model], names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Several times as quick as `bulk_create`, which builds an object a row and prepares each value by itself."""
    columns, marks = ", ".join(_column(model, name) for name in names), ", ".join(["%s"] * len(names))
    _execute(f"INSERT INTO {_table(model)} ({columns}) VALUES ({marks})", rows)


def update_rows(model: type[models.Model], name: str, where: str, pairs: Sequence[tuple[object, object]]) -> None:
    """Each pair is the new value of `name`, and the value of `where` in the rows that get it."""
    _execute(f"UPDATE {_table(model)} SET {_column(model, name)} = %s WHERE {_column(model, where)} = %s", pairs)


def _table(model: type[models.Model]) -> str:
    return connection.ops.quote_name(model._meta.db_table)


def _column(model: type[models.Model], name: str) -> str:
    field: Any = model._meta.get_field(name)
    return connection.ops.quote_name(field.column)


def _execute(statement: str, rows: Any) -> None:
    with connection.cursor() as cursor:
        cursor.executemany(statement, rows)
