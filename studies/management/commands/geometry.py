from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from accounts.commands import TriadCommand, progress_bar
from pipeline.manifold.arrays import read_triplets, read_vectors
from pipeline.progress import part
from studies.personas.geometry import ShapeParams


class Command(TriadCommand):
    help = "The dimension and curvature of any vectors, and with triplets, how often each distance agrees with them."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("vectors", type=Path, help=".npy: personas x width, or personas x probes x width")
        parser.add_argument("--neutral", type=Path, help=".npy: probes x width, to go with the second shape")
        parser.add_argument("--triplets", type=Path, help=".npy: rows of anchor, positive and negative, from 0")
        for name, field in ShapeParams.model_fields.items():
            about = f"{field.title}. {field.description or ''} Default: {field.default}"
            parser.add_argument(f"--{name.replace('_', '-')}", default=field.default, metavar="X", help=about)
        self.add_json_argument(parser)

    def handle(
        self, *, vectors: Path, neutral: Path | None, triplets: Path | None, as_json: bool, **options: Any
    ) -> None:
        params = ShapeParams.parse({name: options[name] for name in ShapeParams.model_fields})
        points = read_vectors(vectors, neutral)
        rows = read_triplets(triplets, len(points)) if triplets else None

        from pipeline.manifold import tcr
        from pipeline.manifold.survey import survey

        with progress_bar("Measuring") as progress:
            found = survey(points, params.settings, **params.curvature, progress=part(progress, 0, 0.8))
            rates = []
            if rows is not None:
                distances = tcr.paper_distances(points, found.manifold, params.settings, rows, part(progress, 0.8, 1))
                rates = tcr.rates(
                    rows[:, 0], {name: tcr.consistent(each) for name, each in distances.items()}, params.seed
                )
        report = found.report | {
            "tcr": {each["distance"]: each["tcr"]["value"] for each in rates} or None,
            "tcr_intervals": rates,
        }
        if as_json:
            self.say_json(report)
        else:
            self.say("\n".join(_lines(report)))


def _lines(report: dict[str, Any]) -> list[str]:
    dimension, graph, curvature = report["intrinsic_dimension"], report["graph"], report["curvature"]
    lines = [
        f"{report['personas']:,} vectors of width {report['width']:,}. PCA keeps {report['pca']['components']:,}.",
        f"Intrinsic dimension: {dimension['mle']:.1f} by MLE, {dimension['marchenko_pastur']:g} by Marchenko-Pastur.",
        f"Graph: k = {graph['k']}, {graph['edges']:,} edges.",
        f"Curvature: mean {curvature['mean']:.3f}, negative on {curvature['negative']:.1%} of the edges measured.",
    ]
    for each in report["tcr_intervals"]:
        tcr = each["tcr"]
        interval = f"  [{tcr['low']:.3f}, {tcr['high']:.3f}]" if tcr["low"] is not None else ""
        lines.append(f"  TCR, {each['distance']:<12} {tcr['value']:.3f}{interval}")
    return [*lines, *report["notes"]]
