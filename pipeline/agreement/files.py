"""Reads a table of ratings, long (item, rater, label) or with one column per rater."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from pathlib import Path

from pipeline.agreement.ratings import Ratings
from pipeline.errors import TriadError
from pipeline.tables import Table, fold, read_table

ITEM = ("item", "unit", "subject", "case", "task", "sample", "patient", "document", "id", "no", "row", "index", "#")
RATER = ("rater", "coder", "annotator", "reviewer", "judge", "observer", "expert", "worker")
LABEL = ("label", "rating", "category", "code", "score", "value", "vote", "answer", "annotation")
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", ".", "-", "–", "—", "skip", "skipped"})
NUMBER = re.compile(r"[+-]?\d{1,15}([.,]\d+)?")


def read_ratings(path: Path, raters: Sequence[str] = ()) -> Ratings:
    """Names and labels that differ only in case or spacing are the same. `raters` names a wide table's columns."""
    wanted = {fold(name) for name in raters}
    table = read_table(path, lambda cells: wanted <= set(map(fold, cells)) if wanted else bool(_long_columns(cells)))
    item, rater, label = _speller(numbers=False), _speller(numbers=False), _speller(numbers=True)
    records = []
    if not raters and (long := _long_columns(table.header)):
        for line, cells in table.rows:
            which, who, what = (cells[at] for at in long)
            if label(what) is not None and None in (label(which), who or None):
                raise TriadError(f"Line {line} has a label, but no {'item' if who else 'rater'}. Fill it in.")
            records.append((item(which), rater(who), label(what)))
    else:
        key = _item_column(table, label)
        columns = _rater_columns(table, key, raters, label)
        uses = Counter(label(cell) for _, cells in table.rows for cell in cells)
        for line, cells in table.rows:
            if key is None and not any(cells[1:]) and uses[label(cells[0])] == 1:
                raise TriadError(
                    f"Line {line} holds only “{cells[0][:80]}”, a label used nowhere else. Remove it if it is a note."
                )
            which = cells[key] if key is not None and cells[key] else f"line {line}"
            if key is not None and fold(which) in ("total", "totals", "sum", "mean", "average"):
                raise TriadError(f"Line {line} is a row of totals, not an item. Remove it.")
            records += [(item(which), table.header[at], label(cells[at])) for at in columns]
    ratings = Ratings.from_records(records)
    if len(ratings.raters) < 2:
        raise TriadError(
            f"{path.name} has ratings by {len(ratings.raters)} rater(s), and agreement needs two. "
            "Give it the columns item, rater and label, or one column per rater."
        )
    return ratings


def _speller(*, numbers: bool) -> Callable[[str], Hashable]:
    """Maps each spelling of a name to the first one seen. For labels, 2 and 2.0 are one, and a blank is None."""
    first: dict[str, str] = {}

    @cache
    def spell(text: str) -> Hashable:
        key = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
        if numbers and key in MISSING:
            return None
        if numbers and NUMBER.fullmatch(key):
            value = float(key.replace(",", "."))
            return int(value) if value.is_integer() else value
        return first.setdefault(key, text)

    return spell


def _named(header: Sequence[str], names: Sequence[str]) -> int | None:
    folded = [fold(cell) for cell in header]
    spellings = (name + ending for name in names for ending in ("", "s", "id", "name", "no", "number"))
    return next((folded.index(spelling) for spelling in spellings if spelling in folded), None)


def _long_columns(header: Sequence[str]) -> list[int]:
    found = [at for names in (ITEM, RATER, LABEL) if (at := _named(header, names)) is not None]
    return found if len(found) == 3 else []


def _item_column(table: Table, label: Callable[[str], Hashable]) -> int | None:
    """The column that is named like one, or a first column whose values are all different and mostly its own."""
    if (named := _named(table.header, ITEM)) is not None:
        return named
    first = {label(cells[0]) for _, cells in table.rows}
    others = {label(cell) for _, cells in table.rows for cell in cells[1:]}
    distinct = len(first) == len(table.rows) and len(first - others) > len(first) / 2 and len(first) > 2 * len(others)
    return 0 if distinct or not table.header[0] else None


def _rater_columns(table: Table, key: int | None, names: Sequence[str], label: Callable[[str], Hashable]) -> list[int]:
    folded = [fold(cell) for cell in table.header]
    if unknown := [name for name in names if fold(name) not in folded]:
        raise TriadError(f"There is no column “{unknown[0]}”. The columns are {', '.join(table.header)}.")
    if names:
        return [folded.index(fold(name)) for name in names]
    used = {at: {label(cells[at]) for _, cells in table.rows} - {None} for at in range(len(folded)) if at != key}
    used = {at: labels for at, labels in used.items() if labels and table.header[at]}
    users = Counter(each for labels in used.values() for each in labels)
    advice = "Name the raters' columns with --raters, or give a long table the headings item, rater and label."
    for at, labels in used.items():
        alone = sum(users[each] == 1 for each in labels)
        if len(used) > 1 and (alone == len(labels) or (alone > len(labels) / 2 and len(labels) == len(table.rows))):
            raise TriadError(f"The column “{table.header[at]}” doesn't use the other columns' labels. {advice}")
    if used and all(label(table.header[at]) in users for at in used):
        raise TriadError(f"The first row looks like ratings, not raters' names. Add a header row. {advice}")
    return list(used)
