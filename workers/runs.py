"""What an admin does with runs: start, cancel, retry and choose."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from accounts.models import Study, User
from pipeline.digest import digest
from pipeline.errors import TriadError
from workers.current import ancestry, current_runs
from workers.dispatch import enqueue
from workers.models import ACTIVE, Run, Shard, State
from workers.stages import Job, all_stages, stage_named

Step = tuple[str, Mapping[str, Any]]


def lock(run_id: int) -> Run:
    """Every change to a run or its shards starts here. On SQLite, the transaction already holds the write lock."""
    if connection.vendor == "postgresql":  # or a process that froze in here would hold the run up for ever
        with connection.cursor() as cursor:
            limit = str(round(3000 * settings.TRIAD_SILENCE_SECONDS))
            cursor.execute("SELECT set_config('idle_in_transaction_session_timeout', %s, true)", [limit])
    return Run.objects.select_for_update().get(pk=run_id)


@transaction.atomic
def start_run(*, study: Study, stage: str, params: Mapping[str, Any], by: User | None, fresh: bool = False) -> Run:
    """Queues a stage. An identical run that is under way is returned instead, as is a finished one unless `fresh`."""
    declared = stage_named(stage)
    parsed, runs = declared.params.parse(params), current_runs(study)
    for need in declared.needs:
        if need not in runs:
            makers = " or ".join(f"“{each.title}” ({each.name})" for each in all_stages() if each.makes == need)
            raise TriadError(f"“{declared.title}” needs the study's {need}. Run {makers} first.")
    job = Job(study, parsed, {need: runs[need] for need in declared.needs})
    _require_one_line(job.inputs)
    identity = {
        "stage": stage,
        "params": parsed.model_dump(mode="json"),
        "inputs": {need: run.pk for need, run in job.inputs.items()},
        "input_hashes": declared.hashes(job),
    }
    twins = study.runs.filter(fingerprint=(fingerprint := digest([identity, declared.version])))
    if declared.reusable and not fresh and (finished := twins.filter(state=State.DONE).order_by("-chosen_at").first()):
        choose_run(run=finished)
        return finished
    defaults = identity | {"product": declared.makes, "created_by": by, "fresh": fresh}
    active = Run.objects.filter(state__in=ACTIVE)
    run, created = active.get_or_create(study=study, fingerprint=fingerprint, defaults=defaults)
    if created:
        parts = declared.split(job)
        if not parts:
            raise TriadError(f"“{declared.title}” has nothing to work on with these parameters.")
        Shard.objects.bulk_create(
            Shard(run=run, label=part.label[:200], spec=part.spec, weight=part.weight, queue=declared.queue)
            for part in parts
        )
        enqueue(run.shards.all())
    return run


def _require_one_line(inputs: Mapping[str, Run]) -> None:
    """Inputs that rest on different runs of one product don't fit together: their rows stand for different things."""
    lines = {run: ancestry(run) for run in inputs.values()}
    oldest_first = sorted((each for line in lines.values() for each in line.values()), key=lambda run: run.pk)
    wanted = {each.product: each for each in oldest_first} | dict(inputs)
    for run, line in lines.items():
        for product, source in line.items():
            if source != wanted[product]:
                title = stage_named(run.stage).title
                raise TriadError(f"“{title}” was run on other {product} than are now in use. Run it again first.")


@transaction.atomic
def start_chain(*, study: Study, steps: Sequence[Step], by: User | None) -> tuple[Run | None, list[str]]:
    """Starts the first step that isn't done yet, and says why any before it could not start.

    Each run carries on with the steps after it when it ends.
    """
    refusals = []
    while steps:
        (stage, params), steps = steps[0], steps[1:]
        try:
            run = start_run(study=study, stage=stage, params=params, by=by)
        except TriadError as error:
            refusals.append(f"“{stage_named(stage).title}” could not start. {error}")
            steps = without_followers(steps, stage)
        else:
            if run.active:
                Run.objects.filter(pk=run.pk).update(then=steps)
                return run, refusals
    return None, refusals


def without_followers(steps: Sequence[Step], stage: str) -> list[Step]:
    """The steps that don't rest on this stage."""
    missing, kept = {stage_named(stage).makes}, []
    for step in steps:
        if missing.intersection((declared := stage_named(step[0])).needs):
            missing.add(declared.makes)
        else:
            kept.append(step)
    return kept


def carry_on(run: Run) -> None:
    """After a run that is done or has failed. One that was cancelled ends its chain."""
    steps = run.then if run.state == State.DONE else without_followers(run.then, run.stage)
    try:
        refusals = start_chain(study=run.study, steps=steps, by=run.created_by)[1]
    except Exception as error:  # whatever it is, it must not undo the work just done
        refusals = [f"The next stage could not start: {error}"]
    for each in refusals:
        run.log(each)


def choose_run(*, run: Run) -> None:
    """Makes a finished run the one that pages, exports and later stages read."""
    if not Run.objects.filter(pk=run.pk, state=State.DONE).update(chosen_at=timezone.now()):
        raise TriadError("Only a finished run can be used.")


def stop(run: Run, state: State, error: str = "") -> None:
    """Ends a locked run. Its workers find at their next beat that they no longer hold their shards."""
    run.state, run.error, run.finished_at = state, error, timezone.now()
    run.save(update_fields=["state", "error", "finished_at"])
    run.shards.filter(state__in=ACTIVE).update(state=State.CANCELLED, progress=0, seconds=0)


@transaction.atomic
def cancel_run(*, run: Run, by: User) -> None:
    run = lock(run.pk)
    if not run.active:
        raise TriadError(f"This run has already ended: it is {run.state}.")
    stop(run, State.CANCELLED)
    run.log(f"Cancelled by {by.username}.")


@transaction.atomic
def retry_run(*, run: Run, by: User) -> None:
    """Carries on from the finished shards."""
    run = lock(run.pk)
    if run.state not in (State.FAILED, State.CANCELLED):
        raise TriadError(f"Only a failed or cancelled run can be retried, and this one is {run.state}.")
    if twin := run.study.runs.filter(fingerprint=run.fingerprint, state__in=ACTIVE).first():
        raise TriadError(f"Run {twin.pk} is already doing the same work.")
    run.state, run.error, run.started_at, run.finished_at = State.QUEUED, "", None, None
    run.save()
    run.log(f"Retried by {by.username}.")
    unfinished = run.shards.exclude(state=State.DONE)
    unfinished.update(failures=0)
    enqueue(unfinished)
