"""What the Situation test reads: items in TRAIT's layouts, and persona portraits."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pipeline.errors import TriadError
from pipeline.tables import Table, fold
from studies.evaluation.models import Portrait, Split, TraitItem
from studies.imports import layouts
from studies.imports.entries import Entries
from studies.imports.importer import PLAIN, Importer, Layout, Record, source_of
from studies.imports.traits import Vocabulary
from studies.imports.writing import Change

DARK_TRIAD = ("psychopathy", "machiavellianism", "narcissism")


class TraitTestImporter(Importer):
    """TRAIT's own layout has a situation and a query; the Hub's has one question."""

    title, example = "Trait test items (TRAIT)", "trait_test.json"
    split = Split.TEST
    required = {
        "personality": ("trait",),
        "question": ("query",),
        **dict.fromkeys(("response_high1", "response_high2", "response_low1", "response_low2"), ()),
    }
    optional = {"situation": (), "statement": (), "split": (), "source": ()}

    @classmethod
    def recognise(cls, table: Table, path: Path) -> tuple[Table, Layout]:
        published = table.records and {"idx", "split", "statement", "query", "response_high1"} <= set(table.header)
        return table, layouts.TRAIT if published else PLAIN

    def begin(self) -> None:
        self.vocabulary, self.left_out = Vocabulary(self.study), Counter[str]()
        self.items = Entries(TraitItem, self.study, reads=["split", "stem"], mends=["statement"])
        other = [item for item in self.items.stored.values() if item.fields["split"] != self.split]
        self.other_stems = {fold(item.fields["stem"]) for item in other if not item.retired}
        for item in other:
            del self.items.stored[item.digest]  # not this file's to replace

    def add(self, record: Record) -> None:
        name, split = record["personality"], fold(record["split"])
        if fold(name) in DARK_TRIAD and not self.vocabulary.find_trait(name):
            self.left_out[f"items on {name} were left out: the study has no such trait."] += 1
            return
        if split in Split.values and split != self.split:  # Triad's export holds both; TRAIT's splits are another thing
            kind = "trait" if split == Split.TEST else "trait_development"
            self.left_out[f"{split} items were left out. Import the file as `{kind}` too."] += 1
            return
        trait, stem = self.vocabulary.trait(name), f"{record['situation']} {record['question']}".strip()
        if fold(stem) in self.other_stems:
            raise TriadError("An item can't be both a test item and a development item.")
        high, low = ([record[f"response_{pole}{number}"] for number in (1, 2)] for pole in ("high", "low"))
        about = {"trait": trait, "split": self.split.value, "statement": record["statement"]}
        identity = (trait.name, self.split, stem, high, low)
        self.items.add(identity, stem=stem, high=high, low=low, source=source_of(record), **about)

    def changes(self) -> Sequence[Change]:
        self.outcome.skipped += self.left_out.total()
        self.outcome.notes += [f"{count:,} {why}" for why, count in self.left_out.items()]
        return [self.vocabulary, self.items.settle(self.outcome, replace=self.replace)]


class TraitDevelopmentImporter(TraitTestImporter):
    title, example = "Trait development items", "trait_development.json"
    split = Split.DEVELOPMENT


class PortraitImporter(Importer):
    """A trait's latest portraits are the ones used."""

    title, example = "Portraits of a trait's poles", "portraits.csv"
    required = {"trait": (), "high": (), "low": ()}

    def begin(self) -> None:
        self.vocabulary, self.portraits = Vocabulary(self.study), Entries(Portrait, self.study)

    def add(self, record: Record) -> None:
        trait, high, low = self.vocabulary.trait(record["trait"]), record["high"], record["low"]
        self.portraits.add((trait.name, high, low), trait=trait, high=high, low=low, source=source_of(record))

    def changes(self) -> Sequence[Change]:
        return [self.vocabulary, self.portraits.settle(self.outcome, replace=self.replace)]
