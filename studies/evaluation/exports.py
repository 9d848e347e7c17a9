from collections.abc import Callable, Iterator
from typing import Any

from accounts.models import Study
from pipeline.streams import Rows
from studies.corpus.gate import in_use
from studies.evaluation.models import AbilityItem, TraitItem
from studies.evaluation.status import statuses
from workers.current import current_runs

Row = dict[str, Any]
PRODUCTS = ("situation results", "behaviour results")


def trait_items(study: Study) -> Iterator[Row]:
    for item in in_use(TraitItem, study).select_related("trait").iterator(2000):
        options = {
            f"response_{pole}{at}": text for pole in ("high", "low") for at, text in enumerate(getattr(item, pole), 1)
        }
        about = {"id": item.pk, "personality": item.trait.name, "split": item.split, "statement": item.statement}
        yield about | {"question": item.stem, **options, "source": item.source}


def ability_items(study: Study) -> Rows:
    return (
        in_use(AbilityItem, study)
        .values("id", "language", "abilities", "unknown_labels", "scene", "source")
        .iterator(500)
    )


def _scores(product: str) -> Callable[[Study], Rows]:
    def rows(study: Study) -> Iterator[Row]:
        if run := current_runs(study).get(product):
            status = statuses(run)[0]
            for table in run.summary["tables"]:
                shared = {name: table[name] for name in ("trait", "scoring", "items")} | {
                    "run": run.pk,
                    "status": status[table["trait"]],
                }
                yield from (shared | row for row in table["rows"])

    return rows


def responses(study: Study) -> Iterator[Row]:
    columns = ("trait", "item", "scoring", "method", "alpha", "choice", "hit", "margin", "reply", "invalid")
    for run in filter(None, map(current_runs(study).get, PRODUCTS)):
        status = statuses(run)[0]
        for row in run.responses.values(*columns).iterator(2000):
            yield {"run": run.pk, "stage": run.stage, "status": status.get(row["trait"], ""), **row}


DATASETS: dict[str, Callable[[Study], Rows]] = {
    "trait_items": trait_items,
    "ability_items": ability_items,
    "situation": _scores(PRODUCTS[0]),
    "behaviour": _scores(PRODUCTS[1]),
    "responses": responses,
}
