"""Personas, and the texts that are put to them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from pipeline.errors import TriadError
from pipeline.tables import Table, fold, from_records
from studies.corpus.models import Entry
from studies.imports import layouts
from studies.imports.entries import Entries
from studies.imports.importer import PLAIN, Importer, Layout, Record, json_cell, loosely, short, source_of
from studies.imports.traits import big_five
from studies.imports.writing import Change
from studies.personas.material import LITERARY, BstQuestion, InventoryItem, Persona, Probe, Turn

MAX_OPTIONS = 8
KEYS = {
    **dict.fromkeys(("plus", "+", "1", "+1", "positive", "forward"), False),
    **dict.fromkeys(("minus", "-", "−", "-1", "−1", "negative", "reverse", "reversed", "r"), True),
}


class EntryImporter(Importer):
    """For kinds of which a row is one entry that refers to nothing else."""

    model: ClassVar[type[Entry]]
    category: ClassVar[str] = ""
    """The field, if any, whose values are spelt as they first were, so that letter case makes no second category."""
    mends: ClassVar[tuple[str, ...]] = ()

    def begin(self) -> None:
        reads = [self.category] if self.category and self.category not in self.mends else []
        self.entries = Entries(self.model, self.study, reads=reads, mends=self.mends)
        stored = {row.fields[self.category] for row in self.entries.stored.values()} if self.category else ()
        self.spellings: dict[str, str] = {fold(name): name for name in stored}

    def label(self, record: Record) -> str:
        given = record[self.category]
        return given and self.spellings.setdefault(fold(given), short(record, self.category))

    def changes(self) -> Sequence[Change]:
        return [self.entries.settle(self.outcome, replace=self.replace)]


class PersonaImporter(EntryImporter):
    """A table, which PersonaHub's files are, or one of CoSER's books or test sets."""

    title, example = "Personas", "personas.csv"
    model, category, mends = Persona, "type", ("name", "type", "group")
    required = {"persona": ("input persona", "profile", "description", "text")}
    optional = {"name": ("character",), "type": ("persona type", "category"), "group": ("book",), "source": ()}

    @classmethod
    def recognise(cls, table: Table, path: Path) -> tuple[Table, Layout]:
        if table.records and {"character_datasets", "character_profiles"} & set(table.header):
            try:
                characters = list(enumerate(_coser_characters(table, path.stem), 1))
            except (KeyError, TypeError, AttributeError) as error:
                raise TriadError(f"{path.name} is neither a CoSER book nor a CoSER test set ({error!r}).") from error
            return from_records(characters, path.name, "Character"), layouts.COSER
        # Anyone's personas may have the one key, so that file must also have PersonaHub's name.
        hub = (path.name, table.header) == ("persona.jsonl", ["persona"])
        hub = hub or {"input persona", "synthesized text"} <= set(table.header)
        return table, layouts.PERSONAHUB if hub else PLAIN

    def begin(self) -> None:
        super().begin()
        self.types: dict[str, str] = {}

    def add(self, record: Record) -> None:
        text, type = record["persona"], self.label(record).lower()
        about = {"name": short(record, "name", 200), "group": short(record, "group", 200), "type": type}
        persona = self.entries.add((text,), text=text, source=source_of(record), **about)
        if self.types.setdefault(persona.digest, type) != type:
            raise TriadError(f"An earlier row gives this persona the type “{self.types[persona.digest]}”.")


def _coser_characters(table: Table, file_name: str) -> Iterator[dict[str, Any]]:
    """A book's title is only in its file's name."""
    for _, record in table.records:
        profiles = record.get("character_profiles") or {
            name: each["profile"] for name, each in record["character_datasets"].items()
        }
        for name, profile in profiles.items():
            if name != "Environment" and profile.strip():
                yield {"name": name, "group": record.get("book", file_name), "type": LITERARY, "persona": profile}


class ProbeImporter(EntryImporter):
    title, example, model = "Probes for personas", "probes.csv", Probe
    required = {"probe": ("prompt", "question", "text")}

    def add(self, record: Record) -> None:
        self.entries.add((record["probe"],), text=record["probe"], source=source_of(record))


class BstQuestionImporter(EntryImporter):
    title, example = "Behavioural similarity questions", "bst_questions.csv"
    model, category, mends = BstQuestion, "construct", ("construct",)
    required = {"construct": (), "question": ("text",)}
    optional = {
        **{f"option_{at}": (f"option {letter}", letter) for at, letter in enumerate("abcdefgh"[:MAX_OPTIONS], 1)},
        "options": (),
        "source": (),
    }

    def add(self, record: Record) -> None:
        options = [text for at in range(1, MAX_OPTIONS + 1) if (text := record[f"option_{at}"])]
        options += json_cell(record, "options", list[str]) or []
        if len(options) == 1 or len(options) > MAX_OPTIONS or len(set(filter(None, options))) < len(options):
            raise TriadError(
                f"A forced-choice question needs two to {MAX_OPTIONS} options, all different. An open one has none."
            )
        text, source = record["question"], source_of(record)
        self.entries.add((text, options), construct=self.label(record), text=text, options=options, source=source)


class InventoryImporter(EntryImporter):
    """A table, or the IPIP and MPI layouts, in which a trait is its initial and an item lacks its “I”."""

    title, example, model, category = "Inventory items", "inventory.csv", InventoryItem, "trait"
    required = {"item": ("statement", "text"), "trait": ("domain", "label_ocean"), "keyed": ("keying", "key")}

    @classmethod
    def recognise(cls, table: Table, path: Path) -> tuple[Table, Layout]:
        ipip = table.records and set(table.header) >= {"id", "text", "keyed", "domain", "facet"}
        return table, layouts.IPIP if ipip else PLAIN

    def begin(self) -> None:
        super().begin()
        self.spellings |= big_five() | {fold(name[0]): name for name in big_five().values()}

    def add(self, record: Record) -> None:
        text, trait, key = record["item"], self.label(record), loosely(record["keyed"]).removesuffix(".0").rstrip(".")
        if key not in KEYS:
            raise TriadError(f"“keyed” is “{record['keyed'][:40]}”. Write plus or minus.")
        self.entries.add((text, trait, KEYS[key]), text=text, trait=trait, reversed=KEYS[key], source=source_of(record))


class TurnImporter(EntryImporter):
    """The file is one conversation, so it always takes the place of the last."""

    title, example, model = "Conversation turns", "turns.csv", Turn
    required = {"turn": ("prompt", "text")}

    def add(self, record: Record) -> None:
        position, text = self.entries.rows, record["turn"]
        self.entries.add((position, text), position=position, text=text, source=source_of(record))

    def changes(self) -> Sequence[Change]:
        return [self.entries.settle(self.outcome, replace=True)]
