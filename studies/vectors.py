"""Steering vectors as safetensors files that plain transformers code can apply. They are made without torch."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from accounts.models import Study
from pipeline.errors import TriadError
from pipeline.streams import safetensors_file
from studies.corpus.gate import STALE
from studies.features.directions import decoder_rows
from studies.features.evidence import Evidence, chosen_in
from studies.personas.geometry import vectors_at
from studies.personas.planning import path_vectors
from workers.current import ancestry, current_runs, why_stale
from workers.models import Run

SAFETENSORS, MEDIA_TYPE = "safetensors", "application/octet-stream"
SITE = "the output of decoder block `layer`, counted from 0"


def setting_of(run: Run, scale: str) -> dict[str, str]:
    """For the model that this run used."""
    known = run.params | run.environment  # vectors that were loaded have only what their parameters say
    return {name: known[name] for name in ("model", "revision", "dtype")} | {"site": SITE, "scale": scale}


@dataclass(frozen=True)
class Vectors:
    setting: dict[str, str]
    tensors: dict[str, np.ndarray]
    about: Mapping[str, Mapping[str, Any]]  # by the tensor's name

    def content(self) -> Iterator[bytes]:
        return safetensors_file(self.tensors, self.setting | {"vectors": json.dumps(self.about)})


@dataclass(frozen=True)
class VectorFile:
    about: str
    read: Callable[[Study], Vectors | None]
    needs: str  # what to do when there are none

    def content(self, study: Study) -> Iterator[bytes]:
        if (vectors := self.read(study)) is None:
            raise TriadError(f"This study has no such vectors yet. {self.needs}")
        return vectors.content()


def feature_vectors(study: Study) -> Vectors | None:
    """phi x decoder direction (triad paper, eq. 6), turned toward the high pole, for each feature that was probed."""
    evidence, selection = Evidence(study), current_runs(study).get("selection")
    chosen = chosen_in(selection)
    probed = sorted((each for each in evidence.features() if each.families), key=lambda each: each.candidate.sae_id)
    tensors, about = {}, {}
    for sae, group in groupby(probed, lambda each: each.candidate.sae):
        features = list(group)
        directions = list(decoder_rows(sae, [each.candidate.index for each in features]))
        for feature, direction in zip(features, directions, strict=True):
            candidate, orientation = feature.candidate, feature.verdict.orientation if feature.verdict else None
            name = f"{candidate.trait}:{sae.layer}:{candidate.index}"
            tensors[name] = np.float32(candidate.phi * (orientation or 1)) * direction
            about[name] = {
                "feature": candidate.pk,
                "trait": candidate.trait.name,
                "sae": sae.digest,
                "layer": sae.layer,
                "index": candidate.index,
                "phi": candidate.phi,
                "norm": float(np.linalg.norm(tensors[name])),
                "orientation": orientation,
                "label": feature.label or None,
                "label_source": feature.label_source or None,
                "status": feature.status,
                "chosen": candidate.pk in chosen,
            }
    scale = "Add alpha times the vector. It is phi, the feature's maximum activation, times its decoder direction."
    return Vectors(setting_of(evidence.runs["candidates"], scale), tensors, about) if tensors else None


def _standing(run: Run) -> dict[str, Any]:
    """No label stands behind these vectors, so their only status is stale."""
    return {"run": run.pk, "status": STALE if why_stale(run.study, [run]) else None}


def persona_vectors(study: Study) -> Vectors | None:
    if not (run := current_runs(study).get("persona vectors")):
        return None
    readings = {
        f"{pooling}:{layer}": (pooling, layer) for pooling in run.summary["chosen"] for layer in run.summary["layers"]
    }
    about = _standing(run)
    return Vectors(
        setting_of(run, "A row is a persona's mean activation less the plain model's. Rows follow `persona_sample`."),
        {name: vectors_at(run, *each) for name, each in readings.items()},
        {name: {"pooling": pooling, "layer": layer, **about} for name, (pooling, layer) in readings.items()},
    )


def geodesic_paths(study: Study) -> Vectors | None:
    """Manifold paper, eq. 6, for the geodesics and their baselines."""
    if not (run := current_runs(study).get("paths")):
        return None
    rows, columns = path_vectors(run), ("start", "end", "method", "layer", "group", "deviation")
    paths = {f"{each.start}:{each.end}:{each.method}": each for each in run.paths.all()}
    about = _standing(run)
    scale = "Add alpha times a row. Rows run from the persona `start` to `end`, and their norms evenly between theirs."
    return Vectors(
        setting_of(ancestry(run)["persona vectors"], scale),
        {name: rows[each.row] for name, each in paths.items()},
        {name: {column: each.serializable_value(column) for column in columns} | about for name, each in paths.items()},
    )


VECTORS = {
    "vectors": VectorFile(
        "The steering vector of each feature that was probed.", feature_vectors, "Run “Probe candidates” first."
    ),
    "persona_vectors": VectorFile(
        "Each persona's vector, at each pooling and layer.", persona_vectors, "Run “Extract persona vectors” first."
    ),
    "paths": VectorFile(
        "The steering vectors along each path between two personas.",
        geodesic_paths,
        "Run “Plan paths between personas” first.",
    ),
}
