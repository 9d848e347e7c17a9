"""Collects the unchanging entries of a file, and writes those that the study lacks."""

from typing import Generic, TypeVar

from accounts.models import Study
from pipeline.digest import digest
from studies.corpus.models import Entry
from studies.imports.loading import Outcome

E = TypeVar("E", bound=Entry)


class Entries(Generic[E]):
    def __init__(self, model: type[E], study: Study) -> None:
        self.model, self.study = model, study
        self.stored = {entry.digest: entry for entry in model._default_manager.filter(study=study, run=None)}
        self.seen: dict[str, E] = {}
        self.rows = 0
        self.mended: dict[str, E] = {}

    def add(self, entry: E, *identity: object) -> E:
        """The entry with this identity: the one given, unless the study or the file already has it."""
        entry.study, entry.digest = self.study, digest(identity)
        self.rows += 1
        return self.seen.setdefault(entry.digest, self.stored.get(entry.digest, entry))

    def mend(self, entry: E, **links: object) -> None:
        """Corrects what a stored entry belongs to. Its text, which is its identity, stays."""
        for name, value in links.items():
            if entry.pk and value and getattr(entry, name) != value:
                setattr(entry, name, value)
                self.mended[entry.digest] = entry

    def save(self, outcome: Outcome | None = None, *, replace: bool = False) -> None:
        new = [entry for entry in self.seen.values() if entry.pk is None]
        back = [entry for entry in self.seen.values() if entry.retired]
        gone = [entry for key, entry in self.stored.items() if replace and not entry.retired and key not in self.seen]
        for entry in (*back, *gone):
            entry.retired = not entry.retired
        self.model._default_manager.bulk_create(new, batch_size=500)
        self.model._default_manager.bulk_update([*back, *gone], ["retired"], batch_size=500)
        for entry in self.mended.values():
            entry.save()
        if outcome:
            outcome.updated = len(self.mended)
            outcome.added, outcome.retired = len(new) + len(back), len(gone)
            outcome.skipped = max(0, self.rows - outcome.added - outcome.updated)
