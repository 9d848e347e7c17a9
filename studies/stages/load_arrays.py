"""Brings in arrays that were made elsewhere, in the layouts of the paper's code release."""

import hashlib
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from pipeline.errors import TriadError
from pipeline.manifold.arrays import read_answers, read_triplets, read_vectors
from studies.corpus.contents import in_use
from studies.personas import arrays
from studies.personas.material import Persona
from studies.personas.models import Member, Triplet
from studies.personas.params import MANIFOLD, SIMILARITY, File, Validation
from studies.stage_params import ModelParams, Seed
from workers.attempt import Attempt
from workers.params import Params
from workers.stages import Job, Output, P, Part, Stage, register

ON_THE_WORKER = "A .npy file on the worker: "


def _path(name: str) -> Path | None:
    return Path(name).expanduser() if name else None


class LoadStage(Stage[P]):
    section = SIMILARITY
    queue = "cpu"
    optional = True
    reusable = False
    files: ClassVar[tuple[str, ...]]
    """The parameters that name files."""

    def split(self, job: Job[P]) -> list[Part]:
        return [Part("The files", {})]

    def output(self, job: Job[P], output: Output) -> Output:
        checksums = {}
        for name in self.files:
            if path := _path(getattr(job.params, name)):
                with path.open("rb") as file:
                    checksums[name] = hashlib.file_digest(file, "sha256").hexdigest()
        return Output(output.rows, output.summary | {"sha256": checksums})


class VectorParams(ModelParams):
    shown_last = ("model", "revision", "dtype")
    vectors: File = Field(
        title="Vectors", description=ON_THE_WORKER + "personas × width, or personas × probes × width.", min_length=1
    )
    neutral: File = Field("", title="Neutral responses", description="probes × width. Needed with the second shape.")
    match_personas: bool = Field(False, title="The rows are this study's personas, in the order of their import")
    pooling: Literal["last", "mean"] = Field("last", title="Pooling that they were read with")
    layer: int = Field(0, title="Layer that they were read at", ge=0)
    model: str = Field("", title="Model that they came from", description="Only steering needs it.", max_length=250)
    validation: Validation = 200
    seed: Seed = 0


@register
class LoadVectors(LoadStage[VectorParams]):
    name = "load_vectors"
    title = "Load persona vectors"
    description = "Reads vectors that were extracted elsewhere."
    params = VectorParams
    files = ("vectors", "neutral")
    section = MANIFOLD
    order = 111
    makes = "persona vectors"
    results = "persona-vectors"

    def compute(self, job: Job[VectorParams], attempt: Attempt) -> Output:
        params = job.params
        vectors = read_vectors(Path(params.vectors).expanduser(), _path(params.neutral))
        personas = (
            list(in_use(Persona, job.study).values_list("pk", "type"))
            if params.match_personas
            else [(None, "")] * len(vectors)
        )
        if len(personas) != len(vectors):
            raise TriadError(f"There are {len(vectors):,} vectors, and the study has {len(personas):,} personas.")
        count = min(params.validation, len(vectors) // 2)
        validation = np.random.default_rng(params.seed).permutation(len(vectors)) < count
        members = [
            Member(run=attempt.run, number=number, persona_id=key, type=kind, validation=validation[number])
            for number, (key, kind) in enumerate(personas)
        ]
        summary = {
            "personas": len(vectors),
            "validation": count,
            "layers": [params.layer],
            "chosen": {params.pooling: params.layer},
        }
        summary["headline"] = f"{len(vectors):,} vectors of width {vectors.shape[1]:,} were loaded."
        stored = arrays.store(attempt, 0, **{f"{params.pooling}-{params.layer}": vectors})
        return self.output(job, Output([*members, *stored], summary))


class AnswerParams(Params):
    choices: File = Field("", title="Choices", description=ON_THE_WORKER + "personas × questions, of whole numbers.")
    embeddings: File = Field("", title="Embeddings of open replies", description="personas × questions × width.")


@register
class LoadAnswers(LoadStage[AnswerParams]):
    name = "load_answers"
    title = "Load BST answers"
    description = "Reads answers that were collected elsewhere, in the order of the vectors."
    params = AnswerParams
    files = ("choices", "embeddings")
    needs = ("persona vectors",)
    order = 133
    makes = "BST answers"
    results = "bst"

    def compute(self, job: Job[AnswerParams], attempt: Attempt) -> Output:
        if not job.params.choices and not job.params.embeddings:
            raise TriadError("Name a file of choices, of embeddings, or both.")
        personas = job.inputs["persona vectors"].summary["personas"]
        choices, embeddings = read_answers(personas, _path(job.params.choices), _path(job.params.embeddings))
        headline = f"Answers to {choices.shape[1]} forced-choice and {embeddings.shape[1]} open questions were loaded."
        return self.output(
            job, Output(arrays.store(attempt, choices=choices, embeddings=embeddings), {"headline": headline})
        )


class TripletParams(Params):
    triplets: File = Field(
        title="Triplets", description=ON_THE_WORKER + "rows of anchor, positive, negative.", min_length=1
    )


@register
class LoadTriplets(LoadStage[TripletParams]):
    name = "load_triplets"
    title = "Load triplets"
    description = "Reads triplets that were mined elsewhere. They name personas by their rows in the vectors, from 0."
    params = TripletParams
    files = ("triplets",)
    needs = ("persona vectors",)
    order = 141
    makes = "triplets"
    results = "triplets"

    def compute(self, job: Job[TripletParams], attempt: Attempt) -> Output:
        triplets = read_triplets(
            Path(job.params.triplets).expanduser(), job.inputs["persona vectors"].summary["personas"]
        )
        rows = [
            Triplet(run=attempt.run, labels="imported", anchor=anchor, positive=positive, negative=negative)
            for anchor, positive, negative in triplets.tolist()
        ]
        summary = {"main": "imported", "sets": [{"labels": "imported", "triplets": len(rows)}]}
        return self.output(job, Output(rows, summary | {"headline": f"{len(rows):,} triplets were loaded."}))
