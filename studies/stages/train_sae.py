import math
from dataclasses import asdict

from django.template.defaultfilters import pluralize
from pydantic import Field

from accounts.models import Study
from pipeline.errors import TriadError
from pipeline.hub import folder_revision
from studies import resources
from studies.corpus.contents import hash_of, in_use
from studies.corpus.models import ContrastPair
from studies.features.saes import span_of, store_sae
from studies.sizes import size_of
from studies.stage_params import Layers, ModelParams, Seed
from workers.attempt import Attempt
from workers.params import as_text
from workers.stages import Job, Json, Output, Part, Stage, register
from workers.workload import Workload

LAYERS_PER_SHARD = 4
PRODUCTS_A_STEP = 4096
"""For each feature, with the optimiser's own work counted as products."""


class TrainSaeParams(ModelParams):
    layers: Layers = Field(
        [12, 15, 18],
        title="Layers",
        description="One SAE for each. The first layer is 0; middle ones steer best.",
        min_length=1,
    )
    features: int = Field(512, title="Features", description="The SAE's width.", ge=8, le=131_072)
    k: int = Field(16, title="Active features per token", ge=1, le=1024)
    steps: int = Field(2000, title="Training steps", ge=1, le=1_000_000)
    twin_share: float = Field(
        0.125,
        title="Share of twin features",
        description="These also learn how a pair's two texts differ, without knowing which is high. 0 is a plain SAE.",
        ge=0,
        le=1,
    )
    max_tokens: int = Field(
        200_000, title="Most tokens to train on", description="It bounds the memory needed.", ge=100
    )
    seed: Seed = 0


@register
class TrainSae(Stage[TrainSaeParams]):
    name = "train_sae"
    title = "Train a small SAE"
    description = "A sparse autoencoder (SAE) splits the model's activations on the contrast pairs into features."
    params = TrainSaeParams
    section = "Person"
    order = 20
    makes = "saes"
    results = "saes"
    lasting = ("contrast pairs",)  # a new SAE would have other features, and no vote would carry over

    def hashes(self, job: Job[TrainSaeParams]) -> dict[str, str]:
        # Training reads no label, so it takes the pairs that experts rejected too, and their votes never outdate it.
        hashes = {"contrast pairs": hash_of(job.study, ContrastPair)}
        return hashes | ({"model files": stamp} if (stamp := folder_revision(job.params.model)) else {})

    def workload(self, study: Study, params: TrainSaeParams, known: Json) -> Workload:
        pairs, layers = size_of(study, "pairs"), len(params.layers)
        tokens = min(pairs.count * pairs.tokens, params.max_tokens)
        return Workload(
            f"{layers} SAE{pluralize(layers)} of {params.features:,} features, on {pairs.count:,} pairs",
            read=tokens * math.ceil(layers / LAYERS_PER_SHARD),
            depth=max(params.layers),
            products=layers * params.steps * params.features * PRODUCTS_A_STEP,
            vectors=2 * tokens + 8 * params.features,
            facts=params.facts | {"layers": params.layers, "features": params.features},
        )

    def split(self, job: Job[TrainSaeParams]) -> list[Part]:
        pairs = list(in_use(ContrastPair, job.study).values_list("pk", flat=True))
        if not pairs:
            raise TriadError(
                f"The study has no pairs. Import some with `triadsite load pairs FILE --study {job.study.slug}`."
            )
        layers = job.params.layers
        groups = (layers[at : at + LAYERS_PER_SHARD] for at in range(0, len(layers), LAYERS_PER_SHARD))
        return [Part(f"Layers {as_text(group)}", {"layers": group, "pairs": pairs}, len(group)) for group in groups]

    def compute(self, job: Job[TrainSaeParams], attempt: Attempt) -> Output:
        from pipeline.sae import TrainingConfig, train_saes

        params = job.params
        engine = resources.engine(attempt, params.model, params.revision, params.dtype)
        engine.check_layers(params.layers)
        pairs = [pair.texts for _, pair in sorted(ContrastPair.objects.in_bulk(attempt.spec["pairs"]).items())]
        config = TrainingConfig(**params.model_dump(exclude={"layers", *ModelParams.model_fields}))
        trained = train_saes(engine, pairs, attempt.spec["layers"], config, attempt.progress)
        rows = [store_sae(attempt, sae, asdict(quality)) for sae, quality in trained]
        return Output(rows, {"explained_variance": [row.quality["explained_variance"] for row in rows]})

    def conclude(self, job: Job[TrainSaeParams], summaries: list[Json]) -> Json:
        span = span_of([share for summary in summaries for share in summary["explained_variance"]])
        return {"headline": f"{span} of held-out variance explained, at layer {as_text(job.params.layers)}."}
