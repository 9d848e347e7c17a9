"""What a worker loads for a shard. Models stay loaded between shards; torch is imported only when one is needed."""

import gc
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

from django.template.defaultfilters import filesizeformat

from pipeline.errors import TriadError
from pipeline.footprint import model_shape
from pipeline.hub import resolve_revision
from studies.features.models import SaeFile
from workers import vitals
from workers.attempt import Attempt
from workers.current import ancestry
from workers.errands import Serving
from workers.files import open_file
from workers.models import Run
from workers.workload import Workload

if TYPE_CHECKING:
    from pipeline.embedding import Embedder
    from pipeline.engine import Engine
    from pipeline.sae import Sae

T = TypeVar("T")
_loaded: dict[str, tuple[Hashable, Any]] = {}


def kept(slot: str, key: Hashable, load: Callable[[], T]) -> T:
    """Each slot holds one thing from shard to shard, until it is asked for another key."""
    if slot not in _loaded or _loaded[slot][0] != key:
        if _loaded.pop(slot, None):
            gc.collect()  # two models may not fit at once
        _loaded[slot] = (key, load())
    found: T = _loaded[slot][1]
    return found


def _refuse_too_large(model: str, revision: str, dtype: str) -> None:
    """Before gigabytes are downloaded, and the system kills the worker for loading them."""
    try:
        shape, gauge = model_shape(model, revision), vitals.loaded["gauge"]
    except TriadError:
        return  # loading says what is wrong with it
    if gauge and (needed := Workload("", read=1).memory(shape, dtype, gauge)) > gauge["memory"]:
        raise TriadError(
            f"{model} needs {filesizeformat(needed)}, and this worker has {filesizeformat(gauge['memory'])}. "
            "Choose a smaller model or bfloat16, or start a larger worker."
        )


def engine(attempt: Attempt | Serving, model: str, revision: str, dtype: str) -> "Engine":
    from pipeline.devices import default_token_budget
    from pipeline.engine import load_engine

    def load() -> "Engine":
        _refuse_too_large(model, revision, dtype)
        attempt.log(f"loading {model}. The first time, it is downloaded.")
        return load_engine(model, revision, attempt.device, dtype)

    revision = resolve_revision(model, revision)
    loaded = kept("engine", (model, revision, dtype, attempt.device), load)
    loaded.token_budget = default_token_budget(loaded.device)  # an earlier shard may have had to shrink it
    attempt.environment |= loaded.provenance
    vitals.loaded["model"] = model
    return loaded


def engine_of(attempt: Attempt | Serving, run: Run) -> "Engine":
    """The very model that a run's SAEs or vectors came from. Vectors that were loaded have only their parameters."""
    return engine(attempt, run.params["model"], (run.params | run.environment)["revision"], run.params["dtype"])


def study_engine(attempt: Attempt) -> "Engine":
    return engine_of(attempt, ancestry(attempt.run)["saes"])


def embedder(attempt: Attempt, name: str) -> "Embedder":
    from pipeline.embedding import Embedder

    revision = resolve_revision(name)
    loaded = kept("embedder", (name, revision, attempt.device), lambda: Embedder(name, revision, attempt.device))
    attempt.environment |= loaded.provenance
    return loaded


def kept_sae(stored: SaeFile) -> "Sae":
    """The last one asked for stays loaded."""
    return kept("sae", stored.digest, lambda: sae(stored))


def sae(stored: SaeFile) -> "Sae":
    from pipeline.sae import Sae

    with open_file(stored.path) as file:
        return Sae.from_bytes(file.read())
