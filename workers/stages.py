"""How a stage is declared. Its form, its REST schema and its command line all come from this one declaration."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from django.db.models import Model

from accounts.models import Study
from pipeline.errors import TriadError
from workers.models import Run
from workers.params import Params
from workers.workload import Workload

if TYPE_CHECKING:
    from workers.attempt import Attempt

P = TypeVar("P", bound=Params)
Json = dict[str, Any]


@dataclass(frozen=True)
class Job(Generic[P]):
    """What a run is asked to do."""

    study: Study
    params: P
    inputs: Mapping[str, Run]  # by product
    run: Run | None = None  # once it exists: not yet in `hashes` and `split`


@dataclass(frozen=True)
class Part:
    """One shard to be. `spec` names exactly what it works on, so that later imports don't change it."""

    label: str
    spec: Json
    weight: float = 1.0


@dataclass(frozen=True)
class Output:
    """What a shard made. The rows are saved together with "done", in the order given, or not at all."""

    rows: Sequence[Model] = ()
    summary: Json = field(default_factory=dict)


class Stage(ABC, Generic[P]):
    name: ClassVar[str]
    title: ClassVar[str]
    description: ClassVar[str]
    section: ClassVar[str]
    """The heading that it stands under on the study's page. With none, it is left off that page."""
    order: ClassVar[int]
    """Its place in the chain: after every stage that makes something which it reads."""
    params: type[P]
    makes: ClassVar[str]
    """Its product. Later stages read the current run of a product, whichever stage made it."""
    needs: ClassVar[tuple[str, ...]] = ()
    results: ClassVar[str]
    """The name of the URL that shows a run's results. It takes the study's slug, and `?run=`."""
    lasting: ClassVar[tuple[str, ...]] = ()
    """Those of its `hashes` that tell runs apart, but whose change leaves a result good to use."""
    optional: ClassVar[bool] = False
    """The study's page lists it, and draws it in the chain only once it has run."""
    reusable: ClassVar[bool] = True
    """Not if it reads something that `hashes` can't see, such as a file on the worker."""
    queue: ClassVar[str] = "gpu"
    version: ClassVar[int] = 1
    """Raise it when a change to the stage changes its results, so that older runs are not reused."""

    @property
    def plannable(self) -> bool:
        """Not one that is asked for now and then, such as a release."""
        return bool(self.section) and not (self.optional and self.lasting)

    def hashes(self, job: Job[P]) -> dict[str, str]:
        """A hash of each kind of the study's data that the stage reads. When one changes, its runs are stale."""
        return {}

    def workload(self, study: Study, params: P, known: Json) -> Workload | None:
        """For the estimate before a run. `known` has the facts of the stages that it needs, which may not have run."""
        return None

    @abstractmethod
    def split(self, job: Job[P]) -> list[Part]:
        """Runs in the web process, so it must be quick and must not import torch."""

    @abstractmethod
    def compute(self, job: Job[P], attempt: "Attempt") -> Output:
        """One shard's work. It runs on a worker, outside any transaction, and writes no rows itself."""

    def conclude(self, job: Job[P], summaries: list[Json]) -> Json:
        """The run's summary, from those of its shards. `headline` is shown with the run. May refuse the result."""
        return summaries[0]


def totals_of(summaries: Sequence[Json], names: Iterable[str]) -> dict[str, int]:
    return {name: sum(summary.get(name, 0) for summary in summaries) for name in names}


_stages: dict[str, Stage[Any]] = {}
S = TypeVar("S", bound=type[Stage[Any]])


def register(stage: S) -> S:
    _stages[stage.name] = stage()
    return stage


def all_stages() -> list[Stage[Any]]:
    """In an order in which they can run."""
    return sorted(_stages.values(), key=lambda stage: stage.order)


def stage_named(name: str) -> Stage[Any]:
    if name not in _stages:
        raise TriadError(f"There is no stage “{name}”. Stages: {', '.join(stage.name for stage in all_stages())}.")
    return _stages[name]


PRESETS: dict[str, dict[str, Json]] = {}
"""Named sets of parameters: for each stage, those that differ from its defaults."""


def preset_params(name: str, stage: str) -> Json:
    if name and name not in PRESETS:
        raise TriadError(f"There is no preset “{name}”. Presets: {', '.join(PRESETS)}.")
    return PRESETS.get(name, {}).get(stage, {})


def job_of(run: Run) -> Job[Any]:
    runs = Run.objects.in_bulk(run.inputs.values())
    inputs = {product: runs[key] for product, key in run.inputs.items()}
    return Job(run.study, stage_named(run.stage).params.model_validate(run.params), inputs, run)
