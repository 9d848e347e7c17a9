import csv
import random
from collections.abc import Sequence

from benchmarks.harness import HERE

STARTER = HERE.parent / "studies/starter"


def rows(name: str, trait: str = "") -> list[dict[str, str]]:
    with (STARTER / name).open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if not trait or trait == row["trait"]]


def uneven(texts: Sequence[str], most: int = 8) -> list[str]:
    """Each follows a preamble of its own, of none to `most` sentences. Most are short."""
    generator, sentences = random.Random(0), [row["situation"] for row in rows("situations.csv")]
    counts = (round(most * (at % 6 / 5) ** 3) for at in range(len(texts)))
    return [" ".join([*generator.sample(sentences, count), text]) for count, text in zip(counts, texts, strict=True)]
