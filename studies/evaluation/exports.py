from collections.abc import Callable, Iterator
from typing import Any

from accounts.datasets import dataset
from accounts.models import Study
from pipeline.streams import JSON, Rows
from studies.corpus.contents import in_use
from studies.evaluation.models import AbilityItem, Portrait, TraitItem
from studies.evaluation.status import statuses
from workers.current import current_runs

Row = dict[str, Any]
PRODUCTS = ("situation results", "behaviour results")
ESTIMATE = {"value": float, "low": float, "high": float}
TESTED = ESTIMATE | {"p": float, "q": float}
TABLE = {"trait": str, "scoring": str, "items": int, "run": int, "status": str}


@dataset(
    "A test or development item, in TRAIT's layout.",
    id=int, personality=str, split=str, statement=str, question=str, response_high1=str, response_high2=str,
    response_low1=str, response_low2=str, source=str,
)  # fmt: skip
def trait_items(study: Study) -> Iterator[Row]:
    for item in in_use(TraitItem, study).select_related("trait").iterator(2000):
        options = {
            f"response_{pole}{at}": text for pole in ("high", "low") for at, text in enumerate(getattr(item, pole), 1)
        }
        about = {"id": item.pk, "personality": item.trait.name, "split": item.split, "statement": item.statement}
        yield about | {"question": item.stem, **options, "source": item.source}


@dataset(
    "A social scene with one right option.",
    id=int, language=str, abilities=[str], unknown_labels=[str], scene=JSON, source=str,
)  # fmt: skip
def ability_items(study: Study) -> Rows:
    return (
        in_use(AbilityItem, study)
        .values("id", "language", "abilities", "unknown_labels", "scene", "source")
        .iterator(500)
    )


@dataset("A persona prompt for each pole of a trait.", trait=str, high=str, low=str, source=str)
def portraits(study: Study) -> Iterator[Row]:
    for each in in_use(Portrait, study).select_related("trait").iterator(500):
        yield {"trait": each.trait.name, "high": each.high, "low": each.low, "source": each.source}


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


situation = dataset(
    "A trait's score under one method and alpha, with 95% intervals.",
    **TABLE, method=str, alpha=float, valid_rate=float, invalid=JSON,
    **dict.fromkeys(("score", "score_change", "margin", "margin_change"), ESTIMATE),
)(_scores(PRODUCTS[0]))  # fmt: skip
behaviour = dataset(
    "The accuracy on one ability as a trait is steered down and up, with 95% intervals.",
    **TABLE, ability=str, valid_rate=dict.fromkeys(("low", "baseline", "high"), float),
    low=ESTIMATE, baseline=ESTIMATE, high=ESTIMATE, low_change=TESTED, high_change=TESTED,
)(_scores(PRODUCTS[1]))  # fmt: skip


@dataset(
    "The model's answer to one item under one condition.",
    run=int, stage=str, status=str, trait=str, item=int, scoring=str, method=str, alpha=float, choice=int, hit=bool,
    margin=float, reply=str, invalid=str,
)  # fmt: skip
def responses(study: Study) -> Iterator[Row]:
    columns = ("trait", "item", "scoring", "method", "alpha", "choice", "hit", "margin", "reply", "invalid")
    for run in filter(None, map(current_runs(study).get, PRODUCTS)):
        status = statuses(run)[0]
        for row in run.responses.values(*columns).iterator(2000):
            yield {"run": run.pk, "stage": run.stage, "status": status.get(row["trait"], ""), **row}


DATASETS = {
    "trait_items": trait_items,
    "ability_items": ability_items,
    "portraits": portraits,
    "situation": situation,
    "behaviour": behaviour,
    "responses": responses,
}
