"""Which run stands for each product of a study, and whether it still matches what it was made from."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

from accounts.models import Study
from pipeline.errors import TriadError
from workers.models import Run, State
from workers.stages import Job, Stage, all_stages


def current_run_ids(study: Study) -> dict[str, int]:
    """By product."""
    return dict(study.runs.filter(state=State.DONE).order_by("chosen_at", "id").values_list("product", "id"))


def current_runs(study: Study) -> dict[str, Run]:
    return {run.product: run for run in study.runs.filter(pk__in=current_run_ids(study).values())}


def run_stamp(run: Run) -> Hashable:
    """A finished run never changes. The time tells it from one that had its id before a restore."""
    return run.finished_at


def ancestry(run: Run) -> dict[str, Run]:
    """The run and all that it was made from, by product."""
    found, keys = {run.product: run}, set(run.inputs.values())
    while keys:
        parents = [each for each in Run.objects.filter(pk__in=keys) if each.product not in found]
        found |= {each.product: each for each in parents}
        keys = {key for each in parents for key in each.inputs.values()}
    return found


@dataclass(frozen=True)
class Standing:
    stage: Stage[Any]
    run: Run | None  # the current run of its product, if this stage made it
    stale: str  # why that run no longer holds, or ""
    missing: list[Stage[Any]]  # stages to run before it can start


def standings(study: Study, products: Collection[str] = ()) -> list[Standing]:
    """Every stage in order, or those of some products and of all that they need.

    Staleness is worked out on each call, so it can never lag behind a vote or an import.
    """
    runs, stages, wanted = current_runs(study), all_stages(), set(products)
    if wanted:
        for stage in reversed(stages):
            wanted.update(stage.needs if stage.makes in wanted else ())
        stages = [stage for stage in stages if stage.makes in wanted]
    makers = {stage.makes: stage for stage in reversed(stages)}
    stale: set[str] = set()
    found = []
    for stage in stages:
        run, reason = runs.get(stage.makes), ""
        if run and run.stage != stage.name:
            run = None
        if run:
            inputs = {product: runs[product] for product in stage.needs}
            reason = _changed_data(stage, Job(study, stage.params.model_validate(run.params), inputs), run)
            if not reason and (stale & inputs.keys() or run.inputs != {name: each.pk for name, each in inputs.items()}):
                reason = "An earlier stage is stale, or has a newer result."
        if reason:
            stale.add(stage.makes)
        found.append(Standing(stage, run, reason, [makers[need] for need in stage.needs if need not in runs]))
    return found


def _changed_data(stage: Stage[Any], job: Job[Any], run: Run) -> str:
    try:
        hashes = stage.hashes(job)
    except TriadError as error:  # such as a trait that no longer goes by the name in its parameters
        return str(error)
    changed = [name for name, now in hashes.items() if run.input_hashes.get(name) != now and name not in stage.lasting]
    return f"The {' and '.join(changed)} that it read have changed." if changed else ""


def why_stale(study: Study, runs: Collection[Run], known: Collection[Standing] = ()) -> str:
    """Why results that rest on these runs no longer hold, or "". A page that asks often passes the standings in."""
    found = known or (standings(study, {run.product for run in runs}) if runs else [])
    current = {each.run.pk: each.stale for each in found if each.run}
    return next(filter(None, (current.get(run.pk, "A newer run has taken the place of this one.") for run in runs)), "")
