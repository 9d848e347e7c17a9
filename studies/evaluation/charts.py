"""Where the marks of the two charts go. The templates draw them as SVG."""

from typing import Any

Json = dict[str, Any]
WIDTH, HEIGHT, LEFT, BOTTOM, PAD = 360, 230, 52, 40, 14


def dose_response(table: Json) -> Json | None:
    """The change from baseline against alpha, for the feature and the random directions."""
    lines: dict[str, list[tuple[float, Json]]] = {}
    for row in table["rows"]:
        if (change := row[f"{table['measure']}_change"]) and row["method"].startswith(("feature", "random")):
            lines.setdefault(row["method"], [(0, {"value": 0, "low": None, "high": None})]).append(
                (row["alpha"], change)
            )
    if "feature" not in lines:
        return None
    top = max(abs(end or 0) for line in lines.values() for _, change in line for end in change.values()) or 1
    reach = max(abs(alpha) for alpha, _ in lines["feature"])

    def x(alpha: float) -> str:
        return f"{LEFT + PAD + (WIDTH - LEFT - 2 * PAD) * (alpha / reach + 1) / 2:.1f}"

    def y(value: float) -> str:
        return f"{PAD + (HEIGHT - BOTTOM - PAD) * (1 - value / top) / 2:.1f}"

    drawn = {
        name: " ".join(f"{x(alpha)},{y(each['value'])}" for alpha, each in sorted(line, key=lambda point: point[0]))
        for name, line in lines.items()
    }
    return {
        "feature": drawn.pop("feature"),
        "random": drawn.values(),
        "points": [
            {"alpha": alpha, "x": x(alpha)}
            | {name: y(change["value"] if end is None else end) for name, end in change.items()}
            for alpha, change in lines["feature"]
        ],
        "ticks": [(value, y(value)) for value in (-top, 0, top)],
    }


def gain_bar(change: Json | None) -> Json | None:
    """A change in accuracy, from -1 to +1, as a bar from the middle. Lengths are percentages."""
    if change is None:
        return None
    return {"x": f"{50 + 50 * min(change['value'], 0):.1f}%", "width": f"{50 * abs(change['value']):.1f}%"}
