"""A study's main figures, a row each, so that two studies can stand side by side."""

from collections.abc import Iterator

from studies.evaluation.tables import random_count
from studies.report.exhibits import Cell, Exhibits, Number, Row, Source, Sources, Table, count, estimate
from studies.report.personas import points
from studies.report.traits import tested

Key = tuple[str, str]  # what it is about, and the measure


def _verdict(holds: bool | None) -> str:
    return {True: "yes", False: "not shown", None: "–"}[holds]


def _traits(sources: Sources) -> Iterator[tuple[str, str, Cell, Source]]:
    for trait, number in (
        sources.runs["candidates"].summary["candidates"].items() if "candidates" in sources.runs else ()
    ):
        yield (
            trait,
            "Candidate features",
            count(number),
            sources.source("candidates", "features", trait=trait, show="all"),
        )
    for table, feature, source in (tables := tested(sources, "situation results")):
        if table["scoring"] == tables[0][0]["scoring"]:
            trait, swing = table["trait"], f"Swing in {table['measure']}, by {table['scoring']}"
            yield trait, "Chosen feature", f"layer {feature['layer']}, feature {feature['index']}", source
            yield trait, swing, estimate(table["swings"]["feature"], "+z.2f"), source
            yield trait, "Moves both ways", _verdict(table["both_ways"]), source
            tried = random_count(table)
            yield trait, "More than random directions", f"{_verdict(table['beats_random'])}, of {tried} tried", source
    for table, _, source in (tables := tested(sources, "behaviour results")):
        for side, name in (("low", "down"), ("high", "up")) if table["scoring"] == tables[0][0]["scoring"] else ():
            change = estimate(table["rows"][0][f"{side}_change"], "+z.2f")
            yield table["trait"], f"Change in interpersonal accuracy, turned {name}", change, source


def _personas(sources: Sources) -> Iterator[tuple[str, Cell, Source]]:
    if run := sources.runs.get("manifold"):
        source = sources.source("manifold", "persona-geometry")
        yield "Dimension, by maximum likelihood", Number(run.summary["intrinsic_dimension"]["mle"], ".1f"), source
        yield "Mean curvature", Number(run.summary["curvature"]["mean"]), source
    if run := sources.runs.get("triplet consistency"):
        source = sources.source("triplet consistency", "tcr")
        euclidean, *_, geodesic = run.summary["tables"][-1]["rates"]
        yield "Percent of triplets right, by Euclidean distance", estimate(euclidean["tcr"], ".1f", 100), source
        yield "Points that the geodesic adds", points(geodesic["gain"]), source
    if run := sources.runs.get("tuned distance"):
        source, table = sources.source("tuned distance", "tuned"), run.summary["tables"][-1]
        yield "Points that pooling and layer add", points(table["reading"][1]["gain"]), source
        yield "Points that a tuned metric adds", points(table["metric"][1]["gain"]), source


def main_figures(sources: Sources) -> dict[Key, Row]:
    order = list(sources.traits.values())
    found = [
        *sorted(_traits(sources), key=lambda each: order.index(each[0])),
        *(("Personas", *each) for each in _personas(sources)),
    ]
    return {(about, measure): Row([about, measure, cell], source) for about, measure, cell, source in found}


def summary(sources: Sources) -> Exhibits:
    note = "A swing is the change from the lowest steering strength to the highest."
    yield Table("summary", "Main results", note, ["About", "Measure", "Result"], list(main_figures(sources).values()))
