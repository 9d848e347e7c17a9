"""The charts of the persona results."""

from studies.charts import Axis, bars
from workers.stages import Json

BARS = 40


def geometry_charts(summary: Json) -> dict[str, str]:
    dimension, histogram, share = summary["intrinsic_dimension"], summary["histogram"], "Share of the variance"
    overall, local, edges = summary["pca"]["spectrum"][:BARS], dimension["local_spectrum"][:BARS], histogram["edges"]
    return {
        "spectrum": bars(overall, Axis("Principal component", 0, len(overall), whole=True), share, ".1%"),
        "local": bars(local, Axis("Local direction", 0, len(local), whole=True), share, ".1%", dimension["used"]),
        "histogram": bars(histogram["counts"], Axis("Ollivier–Ricci curvature", edges[0], edges[-1]), "Edges", ",g", 0),
    }


def interval(estimate: Json) -> Json:
    """A share on an axis from 40% to 100%, as percentages of its width. Chance, 50%, is at 18%."""
    ends = {name: estimate["value"] if at is None else at for name, at in estimate.items()}
    return {name: f"{2 + 160 * (max(at, 0.4) - 0.4):.1f}%" for name, at in ends.items()}
