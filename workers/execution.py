"""A shard's life on a worker: claim it, beat while working, and commit its results together with "done"."""

import errno
import logging
import traceback
from functools import cache
from importlib.metadata import distributions
from itertools import groupby

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from pipeline.errors import TriadError
from workers import vitals
from workers.attempt import Attempt, Interrupted
from workers.database import OUTAGE, reachable, wait_for_database
from workers.dispatch import enqueue
from workers.models import Run, Shard, State
from workers.runs import carry_on, lock, stop
from workers.stages import Output, job_of, stage_named
from workers.threads import repeating

MAX_FAILURES = 3
BEAT_SECONDS = 1
LIBRARIES = ("triad", "torch", "transformers", "sentence-transformers", "numpy", "scipy")
MUST_AGREE = ("revision", "dtype", "embedder_revision")
logger = logging.getLogger(__name__)


@cache
def _versions() -> dict[str, str]:
    """Of those that are installed: Triad itself may be run from a clone."""
    return {name: each.version for name in LIBRARIES for each in distributions(name=name)}


def execute(shard_id: int, device: str = "auto") -> None:
    shard = claim(shard_id)
    if shard is None:
        return
    attempt = Attempt(shard, device)
    try:
        with repeating(attempt.beat, BEAT_SECONDS):
            output = stage_named(shard.run.stage).compute(job_of(shard.run), attempt)
            wait_for_database()
            commit(attempt, output)
    except Exception as error:
        _give_up(attempt, error)
    attempt.discard_files()


def _give_up(attempt: Attempt, error: Exception) -> None:
    """A shard that was interrupted, or that lost the database, goes back to the queue with nothing held against it."""
    shard, blameless = attempt.shard, isinstance(error, Interrupted) or (isinstance(error, OUTAGE) and not reachable())
    traceback.clear_frames(error.__traceback__)  # which may hold the memory that has run out
    wait_for_database()
    if blameless:
        with transaction.atomic():
            lock(shard.run_id)
            enqueue(attempt.held())
    elif isinstance(error, TriadError):
        fail(shard, attempt.held(), str(error), final=True)
    elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        cause = f"The worker {vitals.NAME} ran out of disk space ({error.strerror}). Free some, and retry the run."
        fail(shard, attempt.held(), cause, final=True)
    else:
        logger.error("Shard %s of run %s crashed", shard.pk, shard.run_id, exc_info=error)
        kind = f"the worker {vitals.NAME} ran out of memory" if isinstance(error, MemoryError) else type(error).__name__
        fail(shard, attempt.held(), f"{kind}: {error}".replace("\0", "").removesuffix(": "))


@transaction.atomic
def claim(shard_id: int) -> Shard | None:
    shard = Shard.objects.filter(pk=shard_id, state=State.QUEUED).first()
    if shard is None:
        return None
    run, now = lock(shard.run_id), timezone.now()
    # A message may be delivered twice, or to two workers: only one of their updates finds the shard queued.
    claimed = Shard.objects.filter(pk=shard_id, state=State.QUEUED)
    if not claimed.update(state=State.RUNNING, attempt=F("attempt") + 1, beat_at=Now(), worker=vitals.NAME):
        return None
    Run.objects.filter(pk=run.pk, state=State.QUEUED).update(state=State.RUNNING, started_at=now)
    run.log(f"{shard.label}: started.")
    return Shard.objects.select_related("run__study").get(pk=shard_id)


@transaction.atomic
def commit(attempt: Attempt, output: Output) -> None:
    run = lock(attempt.run.pk)
    # A worker that froze may wake after its shard has gone to another: its attempt number no longer matches.
    if not attempt.held().update(state=State.DONE, progress=1, seconds=attempt.seconds, summary=output.summary):
        return
    for key in MUST_AGREE:
        if len({each[key] for each in (run.environment, attempt.environment) if key in each}) > 1:
            raise TriadError(
                f"Earlier shards ran with {key} {run.environment[key]}, and this one with {attempt.environment[key]}. "
                "Start the stage again, with the model's revision and dtype named."
            )
    for model, rows in groupby(output.rows, lambda row: type(row)):
        model._default_manager.bulk_create(rows, batch_size=500)
    run.environment |= attempt.environment | _versions()
    attempt.log(f"done in {attempt.seconds:.1f} s.")
    if not run.shards.exclude(state=State.DONE).exists():
        run.summary = stage_named(run.stage).conclude(job_of(run), list(run.shards.values_list("summary", flat=True)))
        run.state, run.finished_at, run.chosen_at = State.DONE, timezone.now(), timezone.now()
    run.save()
    if run.state == State.DONE:
        carry_on(run)


@transaction.atomic
def fail(shard: Shard, held: QuerySet[Shard], cause: str, *, final: bool = False) -> None:
    """Counts a failed attempt, if `held` still finds it. The shard is queued again, unless that can't help."""
    run = lock(shard.run_id)
    if not held.update(state=State.FAILED, failures=F("failures") + 1, progress=0, seconds=0):
        return
    run.log(f"{shard.label}: {cause}")
    if final or shard.failures + 1 >= MAX_FAILURES:
        stop(
            run,
            State.FAILED,
            cause if final else f"“{shard.label}” failed {MAX_FAILURES} times. The last cause: {cause}",
        )
        carry_on(run)
    else:
        enqueue(Shard.objects.filter(pk=shard.pk))
