"""Says which of a file's columns holds each field, and reads the records."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from pipeline.errors import TriadError
from pipeline.tables import Table, fold, read_table
from studies.imports.importer import Importer, Layout, Record


@dataclass(frozen=True)
class Options:
    columns: Mapping[str, str] = field(default_factory=dict)  # by field, in place of the proposal; "" for none
    values: Mapping[str, str] = field(default_factory=dict)  # by field, for every row
    credit: str | None = None  # None takes that of the layout
    licence: str | None = None
    replace: bool = False
    dry_run: bool = False
    sheet: str = ""  # of a workbook


def assignments(texts: Iterable[str]) -> dict[str, str]:
    """From `--map` or `--set`, or the same over REST."""
    pairs = [text.partition("=") for text in texts]
    if bad := [name for name, equals, _ in pairs if not equals]:
        raise TriadError(f"“{bad[0][:80]}” has no “=”. Write the field, =, and then the column or the value.")
    return {name.strip().lower(): value for name, _, value in pairs}


def as_text(text: str) -> str:
    """A file's words, fit to be quoted: neither a database nor a page takes a null or half a surrogate pair."""
    return text.replace("\0", "?").encode(errors="replace").decode()


def fields_of(kind: type[Importer]) -> dict[str, tuple[str, ...]]:
    return {**kind.required, **kind.optional}


class Reading:
    """A file, or its first rows, as one kind of import sees it."""

    def __init__(self, kind: type[Importer], path: Path, options: Options, first: int | None = None) -> None:
        if unknown := [name for name in (*options.columns, *options.values) if name not in fields_of(kind)]:
            raise TriadError(f"There is no field “{unknown[0][:80]}”. This kind has {', '.join(fields_of(kind))}.")
        if path.suffix.lower() == ".npy":
            raise TriadError("Arrays are read by a stage: load_vectors, load_answers or load_triplets.")
        self.kind, self.name, self.options = kind, path.name, options
        self.values = {name: value.strip() for name, value in options.values.items() if value.strip()}
        table, layout = kind.recognise(read_table(path, self._fit, first, options.sheet), path)
        self.table: Table = replace(table, header=[*map(as_text, table.header)], rows=table.rows[:first], records=())
        self.columns = self._match(self.table.header)
        # A file that says who wrote each row has only borrowed the layout.
        self.layout = Layout(layout.name) if "source" in map(fold, table.header) else layout

    def _match(self, header: list[str]) -> dict[str, int]:
        """The user's choices come first, then columns named like a field, then other names. None is proposed twice."""
        places = {fold(cell): at for at, cell in enumerate(header) if cell}
        chosen = {name: column for name, column in self.options.columns.items() if name not in self.values}
        found = {name: places[fold(column)] for name, column in chosen.items() if column and fold(column) in places}
        open_fields = {
            name: others for name, others in fields_of(self.kind).items() if name not in {*chosen, *self.values}
        }
        spellings = [(name, name) for name in open_fields]
        spellings += [(name, other) for name, others in open_fields.items() for other in others]
        for name, spelling in spellings:
            if (at := places.get(fold(spelling))) is not None and at not in found.values():
                found.setdefault(name, at)
        return found

    def _fit(self, header: list[str]) -> int:
        found = self._match(header)
        return len(found) if self.kind.required.keys() <= {*found, *self.values} else 0

    @property
    def mapping(self) -> dict[str, str]:
        """Each field's column, or ""."""
        header = self.table.header
        return {name: header[self.columns[name]] if name in self.columns else "" for name in fields_of(self.kind)}

    @property
    def unread(self) -> dict[str, int]:
        """The other columns, with their places."""
        return {cell: at for at, cell in enumerate(self.table.header) if cell and at not in self.columns.values()}

    @property
    def credit(self) -> dict[str, str]:
        given = {"credit": self.options.credit, "licence": self.options.licence}
        return {name: (getattr(self.layout, name) if text is None else text).strip() for name, text in given.items()}

    @property
    def missing(self) -> list[str]:
        """Fields that need a column, or were given one that the file lacks."""
        wanted = {*self.kind.required, *(name for name, column in self.options.columns.items() if column)}
        return [name for name in fields_of(self.kind) if name in wanted - {*self.columns, *self.values}]

    def require_rows(self) -> None:
        if self.missing:
            names = " or ".join(f"“{self.options.columns.get(name) or name}”" for name in self.missing)
            raise TriadError(
                f"{self.name} has no column {names}. It needs {', '.join(self.kind.required)}, and has "
                f"{', '.join(self.table.header)[:300] or 'none'}. Rename a column, or map it to its field."
            )
        if not self.table.rows:
            raise TriadError(f"{self.name} has a header, but no rows.")

    def records(self) -> Iterator[tuple[int, Record]]:
        """Each with its line."""
        source = {"source": self.layout.name} if self.layout.credit else {}
        blank, columns = dict.fromkeys(fields_of(self.kind), "") | source | self.values, list(self.columns.items())
        for line, cells in self.table.rows:
            record = blank.copy()
            for name, at in columns:
                record[name] = cells[at]
            yield line, record

    def shown_records(self) -> list[Record]:
        """For a preview: only the fields that have a column or a value."""
        shown = [name for name in fields_of(self.kind) if name in self.columns or name in self.values]
        return [{name: as_text(record[name][: self.kind.max_cell]) for name in shown} for _, record in self.records()]
