"""The one path that every kind of file takes into a study: read it, check every row, and only then write."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from accounts.membership import ensure_study
from accounts.models import Study
from pipeline.errors import TriadError
from pipeline.progress import Progress, part, silent
from studies.imports.columns import Options, Reading
from studies.imports.importer import Importer, Outcome
from studies.imports.kinds import KINDS
from studies.imports.models import Batch
from studies.imports.writing import Change, last_published, write_batch

MAX_PROBLEMS = 10_000
MAX_CREDIT, MAX_LICENCE = 2000, 200


def load(*, kind: type[Importer], path: Path, slug: str, progress: Progress = silent, **chosen: Any) -> Outcome:
    """Imports a file, creating the study if it is new. With any problem, nothing at all is written.

    The other keywords are those of `Options`.
    """
    reading = Reading(kind, path, options := Options(**chosen))
    reading.require_rows()
    credit = _credit(reading)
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
        name = path.name.encode(errors="replace").decode()
        batch = Batch(study=study, file_name=name, added=outcome.added, **about, **credit)
        if write_batch(batch, changes, after=after, progress=part(progress, 0.5, 1)):
            return outcome


def attempt_load(**arguments: Any) -> Outcome:
    """As `load`, with a file that can't be read at all as the outcome's one problem."""
    try:
        return load(**arguments)
    except TriadError as error:
        return Outcome(problems=[_problem(None, error)])


def _problem(line: int | None, error: object) -> dict[str, Any]:
    """It may quote a cell that neither a database nor a terminal takes."""
    return {"line": line, "problem": str(error).replace("\0", "?").encode(errors="replace").decode()}


def _name_of(kind: type[Importer]) -> str:
    return next(name for name, each in KINDS.items() if each is kind)


def _credit(reading: Reading) -> dict[str, str]:
    credit = {}
    for name, limit in (("credit", MAX_CREDIT), ("licence", MAX_LICENCE)):
        given = getattr(reading.options, name)
        credit[name] = (getattr(reading.layout, name) if given is None else given).strip()
        if len(credit[name]) > limit:
            raise TriadError(f"The {name} has {len(credit[name]):,} characters, and the limit is {limit:,}.")
    return credit


def _check(reading: Reading, study: Study, progress: Progress) -> tuple[Outcome, Sequence[Change]]:
    table, problems = reading.table, []
    outcome = Outcome(unit=table.unit, unread=reading.unread, notes=list(table.notes))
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
        return Outcome(problems=problems, unit=table.unit, unread=reading.unread), []
    return outcome, importer.changes()
