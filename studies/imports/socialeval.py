"""Interpersonal items, in SocialEval's layouts and in Triad's own."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from pipeline.errors import TriadError
from pipeline.evaluation.abilities import read_ability
from pipeline.evaluation.items import LETTERS
from pipeline.tables import Table, from_records
from studies.evaluation.models import AbilityItem
from studies.imports import layouts
from studies.imports.entries import Entries
from studies.imports.importer import PLAIN, Importer, Layout, Record, json_cell, source_of
from studies.imports.writing import Change

LANGUAGES = ("en", "cn")


class Scene(BaseModel):
    """As Triad keeps and exports it."""

    name: str
    profile: str
    others: list[tuple[str, str]]
    dialogue: list[tuple[str, str]]
    question: str
    right: Annotated[str, Field(min_length=1)]
    wrong: Annotated[list[str], Field(min_length=1, max_length=len(LETTERS) - 1)]


class SocialEvalImporter(Importer):
    """The current layout holds both languages in a record. The earlier one has flat records, and a file a language."""

    title, example = "Interpersonal items (SocialEval)", "interpersonal.json"
    required = {"scene": ()}
    optional = {"language": (), "abilities": (), "unknown_labels": (), "source": ()}
    max_cell = 130_000

    @classmethod
    def recognise(cls, table: Table, path: Path) -> tuple[Table, Layout]:
        if not table.records or "scene" in table.header:
            return table, PLAIN
        published = {"en_data", "cn_data", "choice"} & set(table.header)
        return from_records(list(_versions(table)), path.name, table.unit), layouts.SOCIALEVAL if published else PLAIN

    def begin(self) -> None:
        self.items, self.unknown = Entries(AbilityItem, self.study), Counter[str]()

    def add(self, record: Record) -> None:
        try:
            data = json.loads(record["scene"])
            scene, labels = _exported_scene(record) if "right" in data else _scene(data)
        except (ValueError, RecursionError, KeyError, IndexError, TypeError, AttributeError) as error:
            raise TriadError(
                f"This is not a SocialEval IAE item: it needs a profile, a question and choices ({error!r})."
            ) from error
        chinese = sum("\u4e00" <= letter <= "\u9fff" for letter in scene["question"]) > len(scene["question"]) / 4
        language = record["language"].lower() or ("cn" if chinese else "en")
        if language not in LANGUAGES:
            raise TriadError(f"“language” is “{language[:40]}”. Write en or cn.")
        abilities = sorted({ability for label in labels if (ability := read_ability(label))})
        unknown = [label for label in labels if not read_ability(label)]
        self.unknown.update(unknown)
        about = {"language": language, "abilities": abilities, "unknown_labels": unknown, "source": source_of(record)}
        self.items.add((language, scene, abilities), scene=scene, **about)

    def changes(self) -> Sequence[Change]:
        if self.unknown:
            listed = ", ".join(f"“{label}” ({count})" for label, count in self.unknown.most_common(50))
            self.outcome.notes.append(
                f"These labels name none of the 32 abilities, so their items count only in the total: {listed}."
            )
        return [self.items.settle(self.outcome, replace=self.replace)]


def _versions(table: Table) -> Iterator[tuple[int, dict[str, Any]]]:
    """A row for each language of each record."""
    for number, record in table.records:
        versions = {language: data for language in LANGUAGES if (data := record.get(f"{language}_data"))}
        source = {"source": record["source"]} if record.get("source") else {}
        for language, data in (versions or {"": record}).items():
            yield number, {"language": language, "scene": data, **source}


def _exported_scene(record: Record) -> tuple[dict[str, Any], list[str]]:
    labels = [json_cell(record, name, list[str]) or [] for name in ("abilities", "unknown_labels")]
    return json_cell(record, "scene", Scene).model_dump(mode="json"), [*labels[0], *labels[1]]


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
