from pydantic import Field

from accounts.models import Study
from pipeline.errors import TriadError
from pipeline.manifold.triplets import Rule, mine
from studies.personas.bst import behaviour_of
from studies.personas.models import Triplet
from studies.personas.params import SIMILARITY
from studies.stage_params import Seed
from workers.attempt import Attempt
from workers.params import Params
from workers.stages import Job, Json, Output, Part, Stage, register
from workers.workload import Workload


class MineParams(Params):
    count: int = Field(10_000, title="Triplets", description="At most, for each kind of label.", ge=1, le=100_000)
    nearest: float = Field(0.05, title="Share of the nearest personas that can be positives", gt=0, le=0.5)
    farthest: float = Field(0.2, title="Share of the farthest personas that can be negatives", gt=0, le=0.5)
    margin: float = Field(3, title="Margin", description="How many times as far a negative must be.", ge=1, le=100)
    enough: int = Field(
        0,
        title="Lower the margin if fewer than this many meet it",
        description="0 never lowers it. The results say which margin was used.",
        ge=0,
    )
    seed: Seed = 0


@register
class MineTriplets(Stage[MineParams]):
    name = "mine_triplets"
    title = "Mine triplets"
    description = "For each persona, finds others that behaved much like it and much unlike it."
    params = MineParams
    needs = ("BST answers",)
    section = SIMILARITY
    order = 140
    makes = "triplets"
    results = "triplets"
    queue = "cpu"

    def workload(self, study: Study, params: MineParams, known: Json) -> Workload:
        return Workload(f"Up to {params.count:,} triplets", seconds=1 + known["personas"] ** 2 / 2e6)

    def split(self, job: Job[MineParams]) -> list[Part]:
        return [Part("All personas", {})]

    def compute(self, job: Job[MineParams], attempt: Attempt) -> Output:
        mined = mine(behaviour_of(job.inputs["BST answers"]), Rule(**job.params.model_dump()), attempt.progress)
        *_, (main, found) = mined.items()
        if not len(found.triplets):
            lower = ", ".join(f"{count:,} at {margin:g}" for margin, count in found.existing.items() if count)
            raise TriadError(
                f"No triplet meets the margin of {found.margin:g} on {main} labels. "
                + (f"Lower ones give {lower}. Set a lower margin." if lower else "The personas all behave alike.")
            )
        rows = [
            Triplet(
                run=attempt.run, labels=labels, anchor=anchor, positive=positive, negative=negative, near=near, far=far
            )
            for labels, each in mined.items()
            for (anchor, positive, negative), (near, far) in zip(
                each.triplets.tolist(), each.distances.tolist(), strict=True
            )
        ]
        sets = [{"labels": labels, **each.describe()} for labels, each in mined.items()]
        headline = f"{len(found.triplets):,} triplets on {main} labels, "
        headline += f"of {found.existing[found.margin]:,} at a margin of {found.margin:g}."
        if found.margin < job.params.margin:
            headline += (
                f" The margin was lowered, since only {found.existing[job.params.margin]:,} meet {job.params.margin:g}."
            )
        return Output(rows, {"headline": headline, "main": main, "sets": sets})
