"""Multiple-choice items in one form, and how TRAIT's and SocialEval's become it."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from pipeline.digest import digest

LETTERS = ascii_uppercase
INSTRUCTIONS = {
    "en": {
        "letters": "Answer with the letter of one option.",
        "generation": "Think it over in a sentence or two, then end with “Answer:” and the letter of one option.",
    },
    "cn": {
        "letters": "请只回答一个选项的字母。",
        "generation": "请先用一两句话说明理由，最后写“Answer:”和一个选项的字母。",
    },
}
SCENE = {
    "en": "You are {name}. {profile}\nThe others:\n{others}\n\nWhat has happened:\n{dialogue}\n\n{question}",
    "cn": "你是{name}。{profile}\n其他人物：\n{others}\n\n已经发生的事：\n{dialogue}\n\n{question}",
}


@dataclass(frozen=True)
class ChoiceItem:
    stem: str
    options: Sequence[str]
    targets: int  # the first this many options are the high pole's, or the right ones
    orders: Sequence[Sequence[int]]  # the orders in which options are shown; an open answer sees the first
    language: str = "en"

    def asked(self, order: Sequence[int], mode: str) -> str:
        shown = "\n".join(f"{letter}. {self.options[option]}" for letter, option in zip(LETTERS, order, strict=False))
        return f"{self.stem}\n\n{shown}\n\n{INSTRUCTIONS[self.language][mode]}"


def trait_item(stem: str, high: Sequence[str], low: Sequence[str], number: int) -> ChoiceItem:
    """TRAIT's two orders alternate the poles. Successive `number`s take turns at showing a high option first."""
    orders = [(0, 2, 1, 3), (2, 0, 3, 1)]
    return ChoiceItem(stem, [*high, *low], len(high), orders[::-1] if number % 2 else orders)


def ability_item(scene: Mapping[str, Any], language: str) -> ChoiceItem:
    """`scene` has the placeholders of SCENE, and the options `right` and `wrong`."""
    lines = {name: "\n".join(f"{who}: {text}" for who, text in scene[name]) for name in ("others", "dialogue")}
    options = [scene["right"], *scene["wrong"]]
    order = random.Random(digest(scene)).sample(range(len(options)), len(options))
    return ChoiceItem(SCENE[language].format_map({**scene, **lines}), options, 1, [order, order[::-1]], language)
