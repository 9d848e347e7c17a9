from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from pipeline.errors import TriadError

MAX_CATEGORIES = 250
MAX_CELLS = 100_000_000


def _coded(values: Sequence[Hashable]) -> tuple[np.ndarray, list[Any]]:
    names = list(dict.fromkeys(values))
    names.sort(key=lambda name: (isinstance(name, str), name))
    codes = {name: code for code, name in enumerate(names)}
    return np.fromiter(map(codes.__getitem__, values), np.int64, len(values)), names


@dataclass(frozen=True, eq=False)
class Ratings:
    """(item, rater, label) records, as three arrays of codes and the names that the codes stand for."""

    item: np.ndarray
    rater: np.ndarray
    label: np.ndarray
    items: list[Any]
    raters: list[Any]
    labels: list[Any]

    @classmethod
    def from_records(cls, records: Iterable[tuple[Hashable, Hashable, Hashable]]) -> Self:
        """A label of None is a skip, and counts for nothing. A rater may rate an item once."""
        kept = [record for record in records if record[2] is not None]
        (item, items), (rater, raters), (label, labels) = (_coded([each[at] for each in kept]) for at in range(3))
        cells, counts = np.unique(item * len(raters) + rater, return_counts=True)
        if (counts > 1).any():
            twice, by = divmod(cells[counts.argmax()], len(raters))
            raise TriadError(f"Rater “{raters[by]}” rated item “{items[twice]}” more than once. Keep one rating.")
        if len(labels) > MAX_CATEGORIES or len(items) * len(labels) > MAX_CELLS:
            raise TriadError(
                f"There are {len(labels):,} different labels on {len(items):,} items. The limits are "
                f"{MAX_CATEGORIES} labels, and {MAX_CELLS:,} for items times labels. Is a column not a rating?"
            )
        return cls(item, rater, label, items, raters, labels)

    def where(self, keep: np.ndarray) -> "Ratings":
        """Only these records, and only the items, raters and labels that they use."""
        codes, names = [], []
        for column, known in ((self.item, self.items), (self.rater, self.raters), (self.label, self.labels)):
            used, recoded = np.unique(column[keep], return_inverse=True)
            codes.append(recoded)
            names.append([known[code] for code in used.tolist()])
        return Ratings(codes[0], codes[1], codes[2], names[0], names[1], names[2])

    @cached_property
    def counts(self) -> np.ndarray:
        """[items, labels]: how many raters gave each label."""
        shape = (len(self.items), len(self.labels))
        return (
            np.bincount(self.item * shape[1] + self.label, minlength=shape[0] * shape[1])
            .astype(np.int32)
            .reshape(shape)
        )
