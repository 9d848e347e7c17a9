"""The charts of the Situation and Behaviour results."""

from collections import defaultdict

from studies.charts import BLUE, GREY, Axis, Plot, ends, intervals
from workers.stages import Json

NO_CHANGE = {"value": 0, "low": 0, "high": 0}


def dose_response(table: Json) -> str:
    """The change from baseline against alpha, for the feature and the random directions."""
    lines: dict[str, dict[float, Json]] = defaultdict(lambda: {0: NO_CHANGE})
    for row in table["rows"]:
        if (change := row[f"{table['measure']}_change"]) and row["method"].startswith(("feature", "random")):
            lines[row["method"]][row["alpha"]] = change
    if "feature" not in lines:
        return ""
    top = max(abs(end) for line in lines.values() for change in line.values() for end in ends(change)) or 1
    reach = max(map(abs, lines["feature"]))
    plot = Plot(Axis("Steering strength (alpha)", -reach, reach), Axis(f"Change in {table['measure']}", -top, top))
    for name, line in sorted(lines.items(), reverse=True):
        points = sorted((alpha, change["value"]) for alpha, change in line.items())
        plot.line(points, *((BLUE, 2) if name == "feature" else (GREY, 1.2)))
    for alpha, change in lines["feature"].items():
        plot.line([(alpha, end) for end in ends(change)], BLUE)
        plot.dot(alpha, change["value"], BLUE)
    return plot.svg(f"{table['trait']}: the change in {table['measure']} at each strength")


def gains_and_costs(table: Json, most: int) -> str:
    """All items together, then the abilities that the two directions part most."""

    def gap(row: Json) -> float:
        return float(row["high_change"]["value"] - row["low_change"]["value"])

    overall, *abilities = table["rows"]
    measured = sorted(
        (row for row in abilities if row["low_change"] and row["high_change"]), key=lambda row: -abs(gap(row))
    )
    rows = [
        (f"{row['ability'].capitalize()} ({row['items']})", (row["low_change"], row["high_change"]))
        for row in (overall, *sorted(measured[:most], key=gap, reverse=True))
    ]
    return intervals(rows, "Change in accuracy", 0, "zg", ("turned down", "turned up"))


def gain_bar(change: Json | None) -> Json | None:
    """A change in accuracy, from -1 to +1, as a bar from the middle of a table's cell. Lengths are percentages."""
    if change is None:
        return None
    return {"x": f"{50 + 50 * min(change['value'], 0):.1f}%", "width": f"{50 * abs(change['value']):.1f}%"}
