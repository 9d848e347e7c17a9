"""What a worker loads for a shard. Models stay loaded between shards; torch is imported only when one is needed."""

import gc
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

from pipeline.hub import resolve_revision
from studies.features.models import SaeFile
from workers import vitals
from workers.attempt import Attempt
from workers.current import ancestry
from workers.files import open_file

if TYPE_CHECKING:
    from pipeline.embedding import Embedder
    from pipeline.engine import Engine
    from pipeline.sae import Sae

T = TypeVar("T")
_loaded: dict[str, tuple[Hashable, Any]] = {}


def _kept(slot: str, key: Hashable, load: Callable[[], T]) -> T:
    if slot not in _loaded or _loaded[slot][0] != key:
        if _loaded.pop(slot, None):
            gc.collect()  # two models may not fit at once
        _loaded[slot] = (key, load())
    found: T = _loaded[slot][1]
    return found


def engine(attempt: Attempt, model: str, revision: str, dtype: str) -> "Engine":
    from pipeline.engine import load_engine
    from pipeline.engine.devices import default_token_budget

    def load() -> "Engine":
        attempt.log(f"loading {model}. The first time, it is downloaded.")
        return load_engine(model, revision, attempt.device, dtype)

    revision = resolve_revision(model, revision)
    loaded = _kept("engine", (model, revision, dtype, attempt.device), load)
    loaded.token_budget = default_token_budget(loaded.device)  # an earlier shard may have had to shrink it
    attempt.environment |= loaded.provenance
    vitals.loaded["model"] = model
    return loaded


def study_engine(attempt: Attempt) -> "Engine":
    """The very model that this run's SAEs belong to."""
    run = ancestry(attempt.run)["saes"]
    return engine(attempt, run.environment["model"], run.environment["revision"], run.params["dtype"])


def embedder(attempt: Attempt, name: str) -> "Embedder":
    from pipeline.embedding import Embedder

    revision = resolve_revision(name)
    loaded = _kept("embedder", (name, revision, attempt.device), lambda: Embedder(name, revision, attempt.device))
    attempt.environment |= loaded.provenance
    return loaded


def sae(stored: SaeFile) -> "Sae":
    from pipeline.sae import Sae

    with open_file(stored.path) as file:
        return Sae.from_bytes(file.read())
