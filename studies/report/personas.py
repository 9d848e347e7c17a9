"""The persona manifold paper's tables and figures."""

from studies.charts import intervals
from studies.personas.charts import geometry_charts
from studies.personas.paper import Published, nearest_to
from studies.personas.tables import expression_of, steering_groups, tcr_tables
from studies.report.exhibits import Cell, Exhibits, Figure, Number, Row, Source, Sources, Table, count, estimate
from workers.current import ancestry
from workers.stages import Json

CHARTS = {
    "spectrum": ("Spectrum of the whole pool", "Each principal component's share of the variance."),
    "local": (
        "Spectrum around one persona",
        "The median over neighbourhoods. The metric keeps what lies left of the line.",
    ),
    "histogram": ("Curvature of the edges", "Above 0, neighbourhoods draw together. Below it they part."),
}
STEERING = {"ic": "IC", "repetition": "Repetition", "ts": "TS", "monotonicity": "Monotonicity", "ma": "MA"}


def _paper(sources: Sources) -> Published:
    return nearest_to(sources.runs["persona vectors"].params["model"])


def points(found: Json | None) -> Cell:
    return estimate(found, "+z.1f", 100) if found else ""


def _rates(rows: list[Json], source: Source, *before: Cell) -> list[Row]:
    return [
        Row(
            [
                *before,
                each["distance"].capitalize(),
                estimate(each["tcr"], ".1f", 100),
                points(each["gain"]),
                str(each.get("paper") or ""),
            ],
            source,
        )
        for each in rows
    ]


def geometry(sources: Sources) -> Exhibits:
    if not (run := sources.runs.get("manifold")):
        return
    found, source = run.summary, sources.source("manifold", "persona-geometry")
    dimension, curvature = found["intrinsic_dimension"], found["curvature"]
    figures = [
        ("Personas", count(found["personas"]), "2,000"),
        ("Layer", count(found["layer"]), str(_paper(sources).layer)),
        (
            f"Components for {run.params['variance']:.0%} of the variance",
            count(found["pca"]["components"]),
            "200 to 500",
        ),
        ("Dimension, by maximum likelihood", Number(dimension["mle"], ".1f"), "15 to 23"),
        ("Dimension, by Marchenko–Pastur", Number(dimension["marchenko_pastur"], "g"), "15 to 23"),
        ("Neighbours", count(found["graph"]["k"]), "5 × dimension"),
        ("Mean curvature", Number(curvature["mean"]), ""),
        ("Edges of negative curvature", Number(curvature["negative"], ".0%"), ""),
    ]
    rows = [Row(each, source) for each in figures]
    yield Table(
        "geometry", "Geometry of the persona vectors", " ".join(found["notes"]), ["Measure", "Value", "Paper"], rows
    )
    for name, svg in geometry_charts(found).items():
        yield Figure(f"geometry-{name}", *CHARTS[name], svg, source)
    rows = [
        Row(
            [
                f"{each['first']} less {each['second']}",
                *(cell for name in ("raw", "density", "density_and_length") for cell in _difference(each[name])),
            ],
            source,
        )
        for each in found["contrasts"]
    ]
    header = [
        "Types",
        "Difference",
        "p",
        "At equal density",
        "p at equal density",
        "At equal length too",
        "p at equal length too",
    ]
    yield Table(
        "persona-types",
        "Curvature by persona type",
        "The p values come from permutations, and are not corrected.",
        header,
        rows,
    )


def _difference(found: Json | None) -> tuple[Number, Number]:
    return Number(found and found["value"], "+z.3f"), Number(found and found["p"], "p")  # type: ignore[arg-type]


def distances(sources: Sources) -> Exhibits:
    if run := sources.runs.get("triplet consistency"):
        paper, source = _paper(sources), sources.source("triplet consistency", "tcr")
        found = tcr_tables(run.summary, ancestry(run)["triplets"].summary["sets"], paper)
        rows = [
            row
            for each in found["tables"]
            for row in _rates(
                each["rows"], source, each["labels"].capitalize(), count(each["triplets"]), Number(each["margin"], "g")
            )
        ]
        note = f"{run.summary['headline']} Intervals resample anchors. "
        note += f"The paper's figures are for {paper.name}, at a margin of 3."
        header = ["Labels", "Triplets", "Margin", "Distance", "Percent right", "Points over Euclidean", "Paper"]
        yield Table("tcr", "Triplet consistency", note, header, rows, "Table 2")
        main = found["tables"][0]
        svg = intervals(
            [(each["distance"].capitalize(), [each["tcr"]]) for each in main["rows"]], "Triplets right", 0.5, ".0%"
        )
        yield Figure(
            "tcr-plot", f"Triplet consistency on {main['labels']} labels", "The dark line is chance.", svg, source
        )
        rows = [
            Row(
                [
                    f"{each['from']:.2f} to {each['to']:.2f}",
                    *(estimate(rate["tcr"], ".1f", 100) for rate in each["rates"]),
                    points(each["rates"][1]["gain"]),
                    f"{each['paper']:+}" if each["paper"] else "",
                ],
                source,
            )
            for each in found["quartiles"]
        ]
        header = ["Deviation", "Euclidean", "Geodesic", "Points gained", "Paper"]
        note = "Percent right, in quarters of the triplets."
        yield Table("tcr-quartiles", "Triplet consistency by deviation", note, header, rows, "Table K.1")
        header = ["Change", "Percent right", "Points over the geodesic", "Paper"]
        rows = _rates(found["ablations"], source)
        yield Table(
            "tcr-ablations",
            "Ablations of the distance",
            "The paper's figures are for Llama.",
            header,
            rows if rows[1:] else [],
            "Table 4",
        )
    if run := sources.runs.get("tuned distance"):
        source, chosen, rows = sources.source("tuned distance", "tuned"), run.summary["chosen"], []
        for each in (table for table in reversed(run.summary["tables"]) if table["triplets"]):
            names = (
                "Euclidean",
                f"Euclidean, {chosen['pooling']} pooling, layer {chosen['layer']}",
                f"Tuned metric: {chosen['metric']}",
            )
            steps = [
                rate | {"distance": name}
                for name, rate in zip(names, (*each["reading"], each["metric"][1]), strict=True)
            ]
            rows += [
                Row(row.cells[:-1], source)
                for row in _rates(steps, source, each["labels"].capitalize(), count(each["triplets"]))
            ]
        note = "Chosen on {validation:,} validation personas, and scored on {held_out:,} others.".format(**run.summary)
        yield Table(
            "tuned",
            "A tuned distance",
            note,
            ["Labels", "Triplets", "Distance", "Percent right", "Points over the row above"],
            rows,
        )


def steering(sources: Sources) -> Exhibits:
    if not (run := sources.runs.get("dialogues")):
        return
    judged, source = expression_of(run), sources.source("dialogues", "steering")
    measures = STEERING | ({"expression": "Expression"} if judged else {})
    counterparts = {"high": "Tables 3 and L.1", "low": "Table K.2", "ablations": "Table 4"}
    for group in steering_groups(run, judged, _paper(sources)):
        rows = [
            Row(
                [
                    row["method"].capitalize(),
                    count(row["pairs"]),
                    *(estimate(row.get(name), ".0f" if name == "expression" else ".2f") for name in measures),
                    ", ".join(f"{each:.2f}" for each in row["paper"] or ()),
                ],
                source,
            )
            for row in group["rows"]
        ]
        note = "IC is consistency, TS smoothness and MA adherence. Intervals resample pairs, and need eight."
        note += f" The paper's IC, TS and MA are for {group['paper']}." if group["paper"] else ""
        header, title = ["Path", "Pairs", *measures.values(), "Paper"], f"Steering: {group['title'].lower()}"
        yield Table(f"steering-{group['name']}", title, note, header, rows, counterparts.get(group["name"], ""))
