import csv

from benchmarks.harness import HERE

STARTER = HERE.parent / "studies/starter"


def rows(name: str, trait: str = "") -> list[dict[str, str]]:
    with (STARTER / name).open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if not trait or trait == row["trait"]]
