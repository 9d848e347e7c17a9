"""What the Situation and Behaviour stages share: their scoring parameters, and answering items under conditions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field

from pipeline.digest import digest
from pipeline.evaluation.items import ChoiceItem
from pipeline.progress import part
from studies import resources
from studies.evaluation.models import Response
from studies.features.models import SaeFile
from studies.llm.extraction import ExtractorParams, extract_choices, extractor_hash
from studies.sizes import CHAT_TOKENS, Size
from studies.stage_params import Seed
from workers.attempt import Attempt
from workers.models import Shard, State
from workers.stages import Output, stage_named
from workers.workload import Workload

if TYPE_CHECKING:
    from torch import Tensor

    from pipeline.engine import Engine
    from pipeline.evaluation.conditions import Condition

Scoring = Literal["likelihood", "letters", "generation"]
SCORINGS = {
    "likelihood": "Likelihood of each option’s text",
    "letters": "Probability of each option’s letter",
    "generation": "Open replies",
}


def spread(keys: Sequence[int], most: int) -> list[int]:
    """Up to `most` of the keys, evenly spaced. 0 is all of them."""
    count = min(most or len(keys), len(keys))
    return [keys[number * len(keys) // count] for number in range(count)]


class ScoringParams(ExtractorParams):
    shown_last = ("extractor_",)

    scoring: Annotated[list[Scoring], AfterValidator(lambda chosen: [each for each in SCORINGS if each in chosen])] = (
        Field(
            ["likelihood"],
            title="Scoring",
            description="Any of likelihood (for small models), letters and generation (the paper's).",
            min_length=1,
        )
    )
    max_items: int = Field(0, title="Most items", description="Per trait, for a trial run. 0 is all of them.", ge=0)
    generation_items: int = Field(
        0, title="Items answered openly", description="Per trait, spread over the file. 0 is all of them.", ge=0
    )
    max_new_tokens: int = Field(
        256, title="Longest open reply, in tokens", description="A reasoning model needs thousands.", ge=1, le=16_384
    )
    temperature: float = Field(0, title="Temperature", description="0 is greedy.", ge=0, le=5)
    positions: Literal["all", "reply"] = Field(
        "all", title="Positions that a feature steers", description="The prompt and the reply, or the reply alone."
    )
    seed: Seed = 0

    def workload(self, items: Size, sets: int, conditions: float, passes: float, further: float = 0) -> Workload:
        """The items come in so many `sets`. `passes` counts conditions by the layers that they don't share."""
        count = min(items.count, self.max_items * sets or items.count)
        openly = min(count, self.generation_items * sets or count) * ("generation" in self.scoring)
        readings = count * (("likelihood" in self.scoring) + 2 * ("letters" in self.scoring)) + openly
        return Workload(
            f"{count:,} items under {conditions} conditions",
            read=readings * (items.tokens + CHAT_TOKENS) * passes + further,
            written=openly * conditions * self.max_new_tokens,
            steps=bool(openly) * sets * self.max_new_tokens,
            longest=items.longest + bool(openly) * self.max_new_tokens,
        )

    def shares(self, keys: Sequence[int], size: int) -> Iterator[tuple[str, dict[str, list[int]]]]:
        """The items cut into shards: for each, its label, its items, and those of them that are answered openly."""
        keys = spread(keys, self.max_items)
        openly = set(spread(keys, self.generation_items) if "generation" in self.scoring else ())
        for at in range(0, len(keys), size):
            some = keys[at : at + size]
            yield (
                f"items {at + 1} to {at + len(some)}",
                {"items": some, "openly": [key for key in some if key in openly]},
            )


def steering(feature: Mapping[str, Any]) -> dict[str, Any]:
    """All that matters of a selected feature once it is selected."""
    return {name: feature[name] for name in ("name", "sae", "layer", "index", "orientation")}


def oriented_vector(feature: Mapping[str, Any]) -> "Tensor":
    """What alpha = +1 adds for a selected feature: always toward the high pole."""
    return _vector(SaeFile.objects.get(pk=feature["sae"]).digest, feature["sae"], feature["index"]) * int(
        feature["orientation"]
    )


@lru_cache(maxsize=256)
def _vector(sae_hash: str, sae: int, index: int) -> "Tensor":
    """Kept between shards, since an SAE can be a gigabyte."""
    return resources.sae(SaeFile.objects.get(pk=sae)).steering_vector(index)


def once(
    attempt: Attempt, params: ScoringParams, traits: Sequence[str], compute: Callable[["Engine"], list[Response]]
) -> Output:
    """The responses of an earlier shard that did the very same work, or else new ones.

    So when experts reject one trait's feature, a rerun answers only that trait's items again.
    """
    run, engine = attempt.run, resources.study_engine(attempt)
    prompts = [run.input_hashes[name] for name in extractor_hash(run.study, params)]
    recipe = digest([run.stage, stage_named(run.stage).version, run.params, prompts, attempt.spec, engine.provenance])
    twin = Shard.objects.filter(run__study=run.study, run__state=State.DONE, summary__recipe=recipe).first()
    if run.fresh or twin is None:
        return Output(compute(engine), {"recipe": recipe})
    attempt.log(f"reusing the answers of run {twin.run_id}.")
    responses = list(twin.run.responses.filter(item__in=attempt.spec["items"], trait__in=traits))
    for response in responses:
        response.pk, response.run = None, run
    return Output(responses, {"recipe": recipe})


def respond(
    attempt: Attempt,
    engine: "Engine",
    params: ScoringParams,
    items: Mapping[int, ChoiceItem],
    conditions: Sequence[tuple[str, "Condition"]],
) -> list[Response]:
    """Each item under each trait's condition, in each scoring mode. The spec names those answered openly."""
    from pipeline.evaluation.answering import Decoding, by_generation, by_scores

    responses = []
    for number, scoring in enumerate(params.scoring):
        progress = part(attempt.progress, number / len(params.scoring), (number + 1) / len(params.scoring))
        keys = attempt.spec["openly"] if scoring == "generation" else items
        asked = [(key, trait, condition) for key in keys for trait, condition in conditions]
        cases = [(items[key], condition) for key, _, condition in asked]
        if scoring == "generation":
            by_llm = {"extractor": partial(extract_choices, attempt, params)} if params.extractor_model else {}
            answers = by_generation(
                engine, cases, Decoding(params.max_new_tokens, params.temperature, params.seed, **by_llm), progress
            )
        else:
            answers = by_scores(engine, cases, scoring, progress)
        responses += [
            Response(
                run=attempt.run,
                trait=trait,
                item=key,
                scoring=scoring,
                method=condition.method,
                alpha=condition.alpha,
                **vars(answer),
            )
            for (key, trait, condition), answer in zip(asked, answers, strict=True)
        ]
    return responses
