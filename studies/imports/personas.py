"""Personas, and the texts that are put to them."""

import json
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from accounts.models import Study
from pipeline.errors import TriadError
from pipeline.tables import fold, read_text
from studies.corpus.models import Entry
from studies.imports.entries import Entries
from studies.imports.loading import Importer, Outcome, Record, short
from studies.imports.traits import source_of
from studies.personas.material import LITERARY, BstQuestion, InventoryItem, Persona, Probe, Turn

MAX_OPTIONS = 8
BIG_FIVE = ("Openness", "Conscientiousness", "Extraversion", "Agreeableness", "Neuroticism")
KEYS = {
    **dict.fromkeys(("plus", "+", "1", "+1", "positive", "forward"), False),
    **dict.fromkeys(("minus", "-", "−", "-1", "−1", "negative", "reverse", "reversed", "r"), True),
}


class EntryImporter(Importer):
    """For kinds of which a row is one entry that refers to nothing else."""

    model: ClassVar[type[Entry]]

    def __init__(self, study: Study, outcome: Outcome) -> None:
        super().__init__(study, outcome)
        self.entries: Entries[Any] = Entries(self.model, study)
        self.spellings: dict[str, str] = {}

    @abstractmethod
    def add(self, record: Record) -> None: ...

    def label(self, record: Record, name: str) -> str:
        """A category, spelt as it first was, so that letter case makes no second one."""
        if not self.spellings:
            self.spellings = {fold(getattr(each, name)): getattr(each, name) for each in self.entries.stored.values()}
        return self.spellings.setdefault(fold(record[name]), short(record, name))

    def save(self, *, replace: bool) -> None:
        self.entries.save(self.outcome, replace=replace)


class PersonaImporter(EntryImporter):
    """A table, which PersonaHub's files are, or one of CoSER's books or test sets."""

    model = Persona
    required = {"persona": ("text", "description", "profile", "input persona")}
    optional = {"name": ("character",), "type": ("persona type", "category"), "group": ("book",), "source": ()}

    @classmethod
    def read(cls, path: Path) -> Iterator[tuple[int, Record]]:
        if path.suffix.lower() == ".npy":
            raise TriadError("Vectors are read by a stage: `triadsite run load_vectors --set vectors=FILE`.")
        text = read_text(path) if path.suffix.lower() == ".json" else ""
        if '"character_datasets"' not in text and '"character_profiles"' not in text:
            yield from super().read(path)
            return
        try:
            characters = list(_coser_characters(json.loads(text), path.stem))
        except (ValueError, RecursionError, KeyError, TypeError, AttributeError) as error:
            raise TriadError(f"{path.name} is neither a CoSER book nor a CoSER test set ({error!r}).") from error
        for number, (book, name, profile) in enumerate(characters, 1):
            yield number, {"persona": profile, "name": name, "type": LITERARY, "group": book, "source": "CoSER"}

    def add(self, record: Record) -> None:
        about = {"name": short(record, "name", 200), "group": short(record, "group", 200)}
        about["type"] = self.label(record, "type").lower()
        persona = self.entries.add(
            Persona(text=record["persona"], source=source_of(record), **about), record["persona"]
        )
        if persona.pk is None and persona.type != about["type"]:
            raise TriadError(f"An earlier row gives this persona the type “{persona.type}”.")
        self.entries.mend(persona, **about)


def _coser_characters(data: Any, file_name: str) -> Iterator[tuple[str, str, str]]:
    """Each book, name and profile. A book's title is only in its file's name."""
    for record in data if isinstance(data, list) else [data]:
        profiles = record.get("character_profiles") or {
            name: each["profile"] for name, each in record["character_datasets"].items()
        }
        for name, profile in profiles.items():
            if name != "Environment" and profile.strip():
                yield record.get("book", file_name).strip(), name, profile.strip()


class ProbeImporter(EntryImporter):
    model = Probe
    required = {"probe": ("text", "question", "prompt")}
    optional = {"source": ()}

    def add(self, record: Record) -> None:
        self.entries.add(Probe(text=record["probe"], source=source_of(record)), record["probe"])


class BstQuestionImporter(EntryImporter):
    model = BstQuestion
    required = {"construct": (), "question": ("text",)}
    optional = {
        **{f"option_{at}": (f"option {letter}", letter) for at, letter in enumerate("abcdefgh"[:MAX_OPTIONS], 1)},
        "source": (),
    }

    def add(self, record: Record) -> None:
        options = [text for at in range(1, MAX_OPTIONS + 1) if (text := record[f"option_{at}"])]
        if len(options) == 1 or len(set(options)) < len(options):
            raise TriadError(
                "A forced-choice question needs at least two options, all different. An open one has none."
            )
        text, construct = record["question"], self.label(record, "construct")
        question = BstQuestion(construct=construct, text=text, options=options, source=source_of(record))
        self.entries.mend(self.entries.add(question, text, options), construct=construct)


class InventoryImporter(EntryImporter):
    """A table, or the IPIP and MPI layouts, in which a trait is its initial and an item lacks its “I”."""

    model = InventoryItem
    required = {"item": ("text", "statement"), "trait": ("label_ocean", "domain"), "keyed": ("key", "keying")}
    optional = {"source": ()}

    def add(self, record: Record) -> None:
        named = next((name for name in BIG_FIVE if fold(record["trait"]) in (fold(name), fold(name[0]))), None)
        trait, key = named or self.label(record, "trait"), record["keyed"].lower().removesuffix(".0")
        if key not in KEYS:
            raise TriadError(f"“keyed” is “{record['keyed'][:40]}”. Write plus or minus.")
        item = InventoryItem(text=record["item"], trait=trait, reversed=KEYS[key], source=source_of(record))
        self.entries.add(item, item.text, item.trait, item.reversed)


class TurnImporter(EntryImporter):
    """The file is one conversation, so it always takes the place of the last."""

    model = Turn
    required = {"turn": ("text", "prompt")}
    optional = {"source": ()}

    def add(self, record: Record) -> None:
        position = self.entries.rows
        self.entries.add(
            Turn(position=position, text=record["turn"], source=source_of(record)), position, record["turn"]
        )

    def save(self, *, replace: bool) -> None:
        super().save(replace=True)
