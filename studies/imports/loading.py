"""The one path that every kind of file takes into a study: read it, check every row, and only then write."""

import contextlib
import gc
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from accounts.membership import check_slug, ensure_study
from accounts.models import Study
from pipeline.errors import TriadError
from pipeline.progress import Progress, part, silent
from studies.imports.columns import Options, Reading, as_text
from studies.imports.importer import Importer, Outcome
from studies.imports.kinds import KINDS
from studies.imports.models import Batch
from studies.imports.writing import Change, last_published, write_batch

MAX_PROBLEMS = 10_000
MAX_CREDIT, MAX_LICENCE = 2000, 200


@contextlib.contextmanager
def _no_cycle_search() -> Iterator[None]:
    """Python would walk all the rows again and again as they pile up, to find cycles that they don't have."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_no_cycle_search()
def load(*, kind: type[Importer], path: Path, slug: str, progress: Progress = silent, **chosen: Any) -> Outcome:
    """Imports a file, creating the study if it is new. With any problem, nothing at all is written.

    The other keywords are those of `Options`.
    """
    check_slug(slug)
    reading = Reading(kind, path, options := Options(**chosen))
    reading.require_rows()
    credit = {name: as_text(text) for name, text in reading.credit.items()}
    if len(credit["credit"]) > MAX_CREDIT or len(credit["licence"]) > MAX_LICENCE:
        raise TriadError(f"A credit may have {MAX_CREDIT:,} characters, and a licence {MAX_LICENCE}. Shorten it.")
    with path.open("rb") as file:
        about = {"kind": _name_of(kind), "sha256": hashlib.file_digest(file, "sha256").hexdigest()}
    while True:
        # A new study is made only once there is something to put in it. Until then, no row has its key.
        study = Study.objects.filter(slug=slug).first() or Study(pk=0, slug=slug)
        after = last_published(study)
        outcome, changes = _check(reading, study, part(progress, 0.1, 0.5))
        outcome.credit, outcome.licence = credit["credit"], credit["licence"]
        if outcome.problems or options.dry_run:
            return outcome
        study = ensure_study(slug=slug)
        if not any(change.size() for change in changes):
            given = {name: text for name, text in credit.items() if getattr(options, name)}
            study.batches.filter(**about).update(**given)
            return outcome
        batch = Batch(study=study, file_name=as_text(path.name), added=outcome.added, **about, **credit)
        if write_batch(batch, changes, after=after, progress=part(progress, 0.5, 1)):
            return outcome


def attempt_load(**arguments: Any) -> Outcome:
    """As `load`, with a file that can't be read at all as the outcome's one problem."""
    try:
        return load(**arguments)
    except TriadError as error:
        return Outcome(problems=[_problem(None, error)])


def _problem(line: int | None, error: object) -> dict[str, Any]:
    return {"line": line, "problem": as_text(str(error))}


def _name_of(kind: type[Importer]) -> str:
    return next(name for name, each in KINDS.items() if each is kind)


def _check(reading: Reading, study: Study, progress: Progress) -> tuple[Outcome, Sequence[Change]]:
    table, problems = reading.table, []
    outcome = Outcome(unit=table.unit, unread=[*reading.unread], notes=list(table.notes))
    importer = reading.kind(study, outcome, reading.layout, replace=reading.options.replace)
    for number, (line, record) in enumerate(reading.records()):
        if not number % 1000:
            progress(number / len(table.rows))
        try:
            importer.check(record)
            importer.add(record)
        except TriadError as error:
            problems.append(_problem(line, error))
            if len(problems) == MAX_PROBLEMS:
                problems.append(_problem(None, f"The rest was not checked, after {MAX_PROBLEMS:,} bad rows."))
                break
    if problems:
        return Outcome(problems=problems, unit=table.unit, unread=[*reading.unread]), []
    return outcome, importer.changes()
