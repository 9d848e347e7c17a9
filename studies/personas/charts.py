"""Where the marks of the persona pages' charts go. The templates draw them as SVG."""

from collections.abc import Sequence
from typing import Any

Json = dict[str, Any]
LEFT, RIGHT, TOP, BOTTOM = 48, 352, 10, 160


def bars(values: Sequence[float], span: tuple[float, float], mark: float | None = None) -> Json:
    """Bars of equal width over `span`, with an upright line at `mark` if that lies within it."""
    (start, end), top = span, max(values) or 1

    def x(value: float) -> str:
        return f"{LEFT + (RIGHT - LEFT) * (value - start) / (end - start):.1f}"

    step = (RIGHT - LEFT) / len(values)
    heights = [(BOTTOM - TOP) * max(value, 0) / top for value in values]
    return {
        "bars": [(f"{LEFT + at * step:.1f}", f"{BOTTOM - each:.1f}", f"{each:.1f}") for at, each in enumerate(heights)],
        "width": f"{0.85 * step:.1f}",
        "x_ticks": [(value, x(value)) for value in (start, (start + end) / 2, end)],
        "y_ticks": [(0, BOTTOM), (top / 2, (TOP + BOTTOM) // 2), (top, TOP)],
        "mark": x(mark) if mark is not None and start <= mark <= end else None,
    }


def interval(estimate: Json) -> Json:
    """A share on an axis from 40% to 100%, as percentages of its width. Chance, 50%, is at 18%."""
    ends = {name: estimate["value"] if at is None else at for name, at in estimate.items()}
    return {name: f"{2 + 160 * (max(at, 0.4) - 0.4):.1f}%" for name, at in ends.items()}
