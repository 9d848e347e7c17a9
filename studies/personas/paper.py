"""The setting and the published figures of “PersonaManifold: Revealing and Exploiting Curved Geometry in LLM Persona
Representations” (arXiv 2609.34571)."""

from dataclasses import dataclass
from typing import Any

REPLY_TOKENS = 128
"""The paper gives no length."""


@dataclass(frozen=True)
class Published:
    preset: str
    model: str
    depth: int
    layer: int
    tcr: dict[str, tuple[float, float]]
    """Table 2, in percent: on choice labels, and on combined ones."""
    quartile_gains: tuple[float, float]
    """Table K.1, in points: the bottom quartile of deviation, and the top one."""
    steering: dict[str, tuple[float, float, float]]
    """Table 3, on pairs of high deviation: IC, TS and MA."""

    @property
    def name(self) -> str:
        return self.model.split("/")[1]

    @property
    def params(self) -> dict[str, dict[str, Any]]:
        """Those that differ from a stage's defaults."""
        return {
            "extract_personas": {
                "model": self.model,
                "quotas": ["literary:500"],
                "layers": list(range(12, 21)),
                "max_new_tokens": REPLY_TOKENS,
            },
            "persona_geometry": {"layer": self.layer},
            "pilot_bst": {"scoring": "letters", "max_new_tokens": REPLY_TOKENS},
            "steer_paths": {"max_new_tokens": REPLY_TOKENS},
        }


MODELS = (
    Published(
        "paper",
        "meta-llama/Llama-3.1-8B-Instruct",
        32,
        16,
        {"euclidean": (60.2, 62.1), "mahalanobis": (62.5, 64.3), "isomap": (63.8, 65.8), "geodesic": (65.2, 68.2)},
        (1.4, 11.7),
        {"linear": (0.58, 0.52, 0.41), "chain": (0.67, 0.58, 0.57), "geodesic": (0.72, 0.69, 0.62)},
    ),
    Published(
        "paper-qwen",
        "Qwen/Qwen2.5-7B-Instruct",
        28,
        16,
        {"euclidean": (59.5, 61.5), "mahalanobis": (61.8, 63.9), "isomap": (63.0, 65.1), "geodesic": (64.3, 67.0)},
        (1.2, 11.3),
        {"linear": (0.55, 0.49, 0.38), "geodesic": (0.69, 0.65, 0.58)},
    ),
    Published(
        "paper-mistral",
        "mistralai/Mistral-7B-Instruct-v0.3",
        32,
        14,
        {"euclidean": (58.8, 60.8), "mahalanobis": (61.0, 63.0), "isomap": (62.5, 64.3), "geodesic": (63.9, 65.9)},
        (1.1, 11.1),
        {"linear": (0.53, 0.47, 0.36), "chain": (0.66, 0.53, 0.56), "geodesic": (0.66, 0.63, 0.55)},
    ),
)
ABLATIONS = {
    "geodesic": (68.2, 0.72, 0.69),
    "isotropic edges": (63.8, 0.65, 0.61),
    "fewer neighbours (3 × dimension)": (66.9, 0.70, 0.67),
    "more neighbours (10 × dimension)": (67.4, 0.71, 0.69),
    "shallow layer": (63.1, 0.63, 0.58),
    "PCA to 95%": (67.1, 0.71, 0.68),
    "fixed intensity": (None, 0.69, 0.65),
    "no spline": (None, 0.67, 0.58),
}
"""Table 4, on Llama: combined TCR in percent, and IC and TS on pairs of high deviation."""


def nearest_to(model: str) -> Published:
    """That model's figures, or else Llama's."""
    return next((each for each in MODELS if each.name.lower() in model.lower()), MODELS[0])
