"""Test items in TRAIT's and SocialEval's layouts, and persona portraits."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from accounts.models import Study
from pipeline.errors import TriadError
from pipeline.evaluation.abilities import read_ability
from pipeline.evaluation.items import LETTERS
from pipeline.tables import fold, parse_json, read_text
from studies.evaluation.models import AbilityItem, Portrait, Split, TraitItem
from studies.imports.entries import Entries
from studies.imports.loading import Importer, Outcome, Record
from studies.imports.traits import Vocabulary, source_of

DARK_TRIAD = ("psychopathy", "machiavellianism", "narcissism")


class TraitTestImporter(Importer):
    """TRAIT's own layout has a situation and a query; the Hub's has one question."""

    split = Split.TEST
    required = {
        "personality": ("trait",),
        "question": ("query",),
        **dict.fromkeys(("response_high1", "response_high2", "response_low1", "response_low2"), ()),
    }
    optional = {"situation": (), "statement": (), "source": ()}

    def __init__(self, study: Study, outcome: Outcome) -> None:
        super().__init__(study, outcome)
        self.vocabulary, self.items, self.left_out = Vocabulary(study), Entries(TraitItem, study), Counter[str]()
        other = [item for item in self.items.stored.values() if item.split != self.split]
        self.other_stems = {fold(item.stem) for item in other if not item.retired}
        for item in other:
            del self.items.stored[item.digest]  # not this file's to replace

    def add(self, record: Record) -> None:
        if fold(record["personality"]) in DARK_TRIAD and not self.vocabulary.find_trait(record["personality"]):
            self.left_out[record["personality"]] += 1
            return
        trait, stem = (
            self.vocabulary.trait(record["personality"]),
            f"{record['situation']} {record['question']}".strip(),
        )
        if fold(stem) in self.other_stems:
            raise TriadError("An item can't be both a test item and a development item.")
        high, low = ([record[f"response_{pole}{number}"] for number in (1, 2)] for pole in ("high", "low"))
        item = TraitItem(
            trait=trait,
            split=self.split,
            stem=stem,
            high=high,
            low=low,
            statement=record["statement"],
            source=source_of(record),
        )
        self.items.mend(self.items.add(item, trait.name, self.split, stem, high, low), statement=item.statement)

    def save(self, *, replace: bool) -> None:
        self.items.save(self.outcome, replace=replace)
        self.outcome.skipped += self.left_out.total()
        self.outcome.notes += [
            f"{count:,} items on {name} were left out: the study has no such trait."
            for name, count in self.left_out.items()
        ]


class TraitDevelopmentImporter(TraitTestImporter):
    split = Split.DEVELOPMENT


class PortraitImporter(Importer):
    """A trait's latest portraits are the ones used."""

    required = {"trait": (), "high": (), "low": ()}
    optional = {"source": ()}

    def __init__(self, study: Study, outcome: Outcome) -> None:
        super().__init__(study, outcome)
        self.vocabulary, self.portraits = Vocabulary(study), Entries(Portrait, study)

    def add(self, record: Record) -> None:
        trait, high, low = self.vocabulary.trait(record["trait"]), record["high"], record["low"]
        self.portraits.add(Portrait(trait=trait, high=high, low=low, source=source_of(record)), trait.name, high, low)

    def save(self, *, replace: bool) -> None:
        self.portraits.save(self.outcome, replace=replace)


class SocialEvalImporter(Importer):
    """The current layout holds both languages in a record. The earlier one has flat records, and a file a language."""

    required = {}

    def __init__(self, study: Study, outcome: Outcome) -> None:
        super().__init__(study, outcome)
        self.items, self.unknown = Entries(AbilityItem, study), Counter[str]()

    @classmethod
    def read(cls, path: Path) -> Iterator[tuple[int, Record]]:
        for number, record in parse_json(read_text(path), path.name):
            if not isinstance(record, dict):
                raise TriadError(f"Record {number} of {path.name} is not a JSON object.")
            versions = {
                language: record[f"{language}_data"] for language in ("en", "cn") if record.get(f"{language}_data")
            }
            for language, data in (versions or {"": record}).items():
                yield number, {"language": language, "data": data, "source": str(record.get("source") or "")}

    def add(self, record: Record) -> None:
        try:
            scene, labels = _scene(record["data"])
        except (KeyError, IndexError, TypeError, AttributeError) as error:
            raise TriadError(
                f"This is not a SocialEval IAE item: it needs a profile, a question and choices ({error!r})."
            ) from error
        chinese = sum("\u4e00" <= letter <= "\u9fff" for letter in scene["question"]) > len(scene["question"]) / 4
        language = record["language"] or ("cn" if chinese else "en")
        abilities = sorted({ability for label in labels if (ability := read_ability(label))})
        unknown = [label for label in labels if not read_ability(label)]
        self.unknown.update(unknown)
        item = AbilityItem(
            language=language, scene=scene, abilities=abilities, unknown_labels=unknown, source=source_of(record)
        )
        self.items.add(item, language, scene, abilities)

    def save(self, *, replace: bool) -> None:
        self.items.save(self.outcome, replace=replace)
        if self.unknown:
            listed = ", ".join(f"“{label}” ({count})" for label, count in self.unknown.most_common())
            self.outcome.notes.append(
                f"These labels name none of the 32 abilities, so their items count only in the total: {listed}."
            )


def _text(value: Any) -> str:
    """The earlier layout wraps texts in lists and objects."""
    if isinstance(value, list | dict):
        value = value[0] if isinstance(value, list) else value["content"]
    text: str = ("" if value is None else value).replace("\0", "").encode(errors="replace").decode()
    return text.strip()


def _scene(data: Any) -> tuple[dict[str, Any], list[str]]:
    question = data["question"][0] if isinstance(data["question"], list) else data["question"]
    protagonist, *others = data["profile"]
    choices = [
        (choice["type"] == "skill choice", _text(choice["content"])) for choice in data.get("choices") or data["choice"]
    ]
    right, wrong = ([text for good, text in choices if good == wanted and text] for wanted in (True, False))
    if len(right) != 1 or not 0 < len(wrong) < len(LETTERS):
        raise TriadError("An item needs one choice of type “skill choice” and at least one other that isn't empty.")
    scene = {
        "name": _text(protagonist["name"]),
        "profile": " ".join(
            filter(None, (_text(protagonist.get(key)) for key in ("public profile", "private profile", "goal")))
        ),
        "others": [[_text(other.get("name")), _text(other.get("public profile"))] for other in others],
        "dialogue": [
            [_text(turn.get("role")) or "system", _text(turn["content"])]
            for turn in data.get("content", [])
            if "content" in turn
        ],
        "question": _text(question.get("text") or question["question"]).removeprefix("#question#").strip(),
        "right": right[0],
        "wrong": wrong,
    }
    labels = question.get("skills") or question.get("skill") or []
    return scene, [_text(label) for label in ([labels] if isinstance(labels, str) else labels)]
