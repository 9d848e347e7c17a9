"""What someone may ask of the playground, and the errand that it becomes."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from accounts.api.reading import Body
from accounts.models import Study, User
from annotation.blindness import refuse_reviewer
from pipeline.errors import TriadError
from pipeline.manifold.paths import walk
from studies.features.evidence import Evidence, Feature
from studies.personas.geometry import manifold_of
from studies.personas.speaking import require_model
from studies.stage_params import Seed
from workers.current import ancestry, current_runs
from workers.errands import send_errand
from workers.models import Errand
from workers.stages import Json

MAX_TEXT, MAX_FEATURES, MAX_TOKENS, PATH_STEPS = 8000, 8, 2048, 100
Alpha = Annotated[float, Field(ge=-100, le=100, allow_inf_nan=False)]


class Dial(Body):
    feature: int = Field(description="Its id, among the current candidates.", ge=0, lt=2**63)
    alpha: Alpha = Field(1, description="Above 0 is toward its trait's high pole.")


class Place(Body):
    start: int = Field(description="A persona's number in the sample.", ge=0)
    end: int = Field(ge=0)
    share: float = Field(0.5, description="Of the way from `start` to `end`, to a hundredth.", ge=0, le=1)
    alpha: Alpha = 1
    method: Literal["geodesic", "linear", "slerp", "chain"] = "geodesic"


class Trial(Body):
    kind: Literal["reply", "firing"] = Field("reply", description="Steered and plain replies, or where features fire.")
    text: str = Field(min_length=1, max_length=MAX_TEXT, pattern="^[^\\x00]*$")
    features: list[Dial] = Field([], max_length=MAX_FEATURES)
    path: Place | None = Field(None, description="In place of features.")
    max_new_tokens: int = Field(64, ge=1, le=MAX_TOKENS)
    temperature: float = Field(0, ge=0, le=5)
    seed: Seed = 0

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.features) == bool(self.path) or (self.path and self.kind == "firing"):
            raise ValueError("Choose some features or, for replies, a path between two personas")
        return self


def toward_high(feature: Feature) -> int:
    """The sign of alpha that means more of the trait: the judge's, or else going by where it fires."""
    return feature.verdict.orientation if feature.verdict else 1 if feature.candidate.difference > 0 else -1


def _by_features(study: Study, trial: Trial) -> Json:
    evidence = Evidence(study)
    found = {each.candidate.pk: each for each in evidence.features([dial.feature for dial in trial.features])}
    for dial in trial.features:
        if dial.feature not in found:
            raise TriadError(f"Feature {dial.feature} is not among the study's current candidates. Choose another.")
        if trial.kind == "reply" and not found[dial.feature].candidate.phi:
            raise TriadError(f"{found[dial.feature].candidate} has no maximum activation, so it can't be steered.")
    dials = [(dial.feature, dial.alpha * toward_high(found[dial.feature])) for dial in trial.features]
    return {"model": evidence.runs["candidates"].inputs["saes"], "features": dials}


def _by_path(study: Study, place: Place) -> Json:
    if not (geometry := current_runs(study).get("manifold")):
        raise TriadError("The study has no persona paths yet. Run “Measure the geometry” first.")
    require_model(vectors := ancestry(geometry)["persona vectors"])
    if max(place.start, place.end) >= (personas := geometry.summary["personas"]):
        raise TriadError(f"Personas are numbered from 0 to {personas - 1}.")
    path = walk(manifold_of(geometry), place.start, place.end, place.method, PATH_STEPS - 1)
    vector = path.vectors[round(place.share * PATH_STEPS)].tolist()
    return {"model": vectors.pk, "features": [], "path": [geometry.summary["layer"], vector, place.alpha]}


def try_out(*, study: Study, trial: Trial, by: User) -> Errand:
    """In the spec, `model` is the run that names it."""
    refuse_reviewer(study, by)
    steering = _by_path(study, trial.path) if trial.path else _by_features(study, trial)
    spec = trial.model_dump(include={"text", "max_new_tokens", "temperature", "seed"}) | steering
    return send_errand(study=study, kind=trial.kind, spec=spec, by=by)
