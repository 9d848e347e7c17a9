"""Charts as SVG that stands alone, so that a page and a downloaded figure are the same drawing."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from django.utils.safestring import SafeString, mark_safe

INK, SOFT, LINE, GREY, BLUE, ORANGE = "#1d2430", "#566070", "#d9dde4", "#a3abb8", "#27548a", "#b4500f"
HEAT = ("#fff3e0", "#ffe0b3", "#ffc680", "#fca94f", "#f2862b")  # as in profile.css
NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
Estimate = Mapping[str, Any]  # value, low and high


def _tag(name: str, inner: str = "", **attributes: object) -> str:
    """`inner` is markup. Attributes are escaped."""
    values = (f"{each:.1f}" if isinstance(each, float) else escape(str(each)) for each in attributes.values())
    written = "".join(f' {key.replace("_", "-")}="{value}"' for key, value in zip(attributes, values, strict=True))
    return f"<{name}{written}>{inner}</{name}>"


def _words(text: str) -> str:
    return escape(NOT_XML.sub("\ufffd", text))


def _text(text: str, x: float, y: float, anchor: str = "middle", **attributes: object) -> str:
    return _tag("text", _words(text), x=x, y=y, text_anchor=anchor, **attributes)


def _svg(about: str, width: int, height: float, marks: Sequence[str], role: str = "img") -> SafeString:
    style = {"font_family": "Liberation Sans, Arial, sans-serif", "font_size": 12, "fill": SOFT, "class": "chart"}
    frame = {"xmlns": "http://www.w3.org/2000/svg", "viewBox": f"0 0 {width} {round(height)}", "width": width}
    return mark_safe(_tag("svg", "".join(marks), **frame, **style, role=role, aria_label=NOT_XML.sub("", about)))


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    format: str = "zg"
    whole: bool = False  # ticks only at whole numbers
    marked: Sequence[float] = ()  # ticks of its own

    @property
    def ticks(self) -> list[float]:
        if self.marked:
            return list(self.marked)
        span = self.high - self.low or 1
        unit = 10 ** math.floor(math.log10(span / 6))
        step = max(next(unit * each for each in (1, 2, 5, 10) if span / (unit * each) <= 6), self.whole)
        return [at * step for at in range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)]

    def label(self, value: float) -> str:
        return format(round(value, 9), self.format).replace("-", "−")

    def onto(self, start: float, end: float) -> Callable[[float], float]:
        return lambda value: start + (end - start) * (value - self.low) / (self.high - self.low or 1)


class Plot:
    def __init__(self, x: Axis, y: Axis, width: int = 370, height: int = 230) -> None:
        self.width, self.height, left, bottom = width, height, 62.0, height - 40.0
        self.x, self.y = x.onto(left, width - 14), y.onto(bottom, 10)
        self.marks = [_text(x.title, (left + width) / 2, height - 5)]
        self.marks.append(_text(y.title, 0, 0, transform=f"translate(12 {bottom / 2 + 5}) rotate(-90)"))
        for tick in y.ticks:
            self.marks.append(_tag("line", x1=left, x2=width - 14, y1=self.y(tick), y2=self.y(tick), stroke=LINE))
            self.marks.append(_text(y.label(tick), left - 6, self.y(tick) + 4, "end"))
        self.marks += [_text(x.label(tick), self.x(tick), bottom + 16) for tick in x.ticks]

    def line(self, points: Sequence[tuple[float, float]], colour: str, width: float = 2) -> None:
        drawn = " ".join(f"{self.x(x):.1f},{self.y(y):.1f}" for x, y in points)
        self.marks.append(_tag("polyline", points=drawn, fill="none", stroke=colour, stroke_width=width))

    def dot(self, x: float, y: float, colour: str, name: str = "", link: str = "") -> None:
        dot = _tag("circle", name and _tag("title", _words(name)), cx=self.x(x), cy=self.y(y), r=4, fill=colour)
        self.marks.append(_tag("a", dot, href=link, tabindex=-1) if link else dot)

    def cloud(self, points: Sequence[tuple[float, float]], colour: str, size: float = 5) -> None:
        """Any number of dots in one mark. Those on the same pixel are drawn once."""
        spots = "".join(dict.fromkeys(f"M{self.x(x):.0f} {self.y(y):.0f}h0" for x, y in points))
        self.marks.append(_tag("path", d=spots, stroke=colour, stroke_width=size, stroke_linecap="round"))

    def svg(self, about: str, role: str = "img") -> SafeString:
        return _svg(about, self.width, self.height, self.marks, role)


def bars(values: Sequence[float], x: Axis, y_title: str, y_format: str, mark: float | None = None) -> SafeString:
    """Bars of equal width over the whole axis, with an upright line at `mark` if that lies on it."""
    plot, step = Plot(x, Axis(y_title, 0, top := max(values) or 1, y_format)), (x.high - x.low) / len(values)
    for at, value in enumerate(values):
        left, up = plot.x(x.low + at * step), plot.y(max(value, 0))
        width = 0.85 * (plot.x(step) - plot.x(0))
        plot.marks.append(_tag("rect", x=left, y=up, width=width, height=plot.y(0) - up, fill=BLUE))
    if mark is not None and x.low <= mark <= x.high:
        plot.line([(mark, 0), (mark, top)], ORANGE)
    return plot.svg(f"{y_title} by {x.title.lower()}")


def ends(estimate: Estimate) -> tuple[float, float]:
    low, high = (estimate["value"] if estimate[end] is None else estimate[end] for end in ("low", "high"))
    return low, high


def intervals(
    rows: Sequence[tuple[str, Sequence[Estimate | None]]],
    title: str,
    mark: float,
    format: str,
    series: Sequence[str] = (),
) -> SafeString:
    """For each row a dot and its interval, one for each of up to two series. `mark` is what to compare them with."""
    reached = [mark, *(end for _, found in rows for each in found if each for end in ends(each))]
    axis, left, top = Axis(title, min(reached), max(reached), format), 220.0, 26.0 if series else 8.0
    x, bottom, colours = axis.onto(left + 10, 540), top + 22.0 * len(rows), (ORANGE, BLUE) if series else (BLUE,)
    marks = [_text(title, 385, bottom + 34)]
    for tick in axis.ticks:
        marks.append(_tag("line", x1=x(tick), x2=x(tick), y1=top, y2=bottom, stroke=LINE))
        marks.append(_text(axis.label(tick), x(tick), bottom + 15))
    marks.append(_tag("line", x1=x(mark), x2=x(mark), y1=top, y2=bottom, stroke=SOFT))
    marks += [_text(f"● {name}", left + 160 * at, 14, "start", fill=colours[at]) for at, name in enumerate(series)]
    for number, (name, found) in enumerate(rows):
        marks.append(_text(name[:38], left, top + 22 * number + 15, "end", fill=INK))
        for at, each in enumerate(found):
            if each:
                y, (low, high) = top + 22 * number + 22 * (at + 1) / (len(found) + 1), ends(each)
                marks.append(_tag("line", x1=x(low), x2=x(high), y1=y, y2=y, stroke=colours[at], stroke_width=1.5))
                marks.append(_tag("circle", cx=x(each["value"]), cy=y, r=3.5, fill=colours[at]))
    return _svg(title, 560, bottom + 42, marks)


def heat_map(texts: Sequence[tuple[str, Sequence[tuple[str, float, int]]]], about: str) -> SafeString:
    """Named texts, as tokens with their shades. Each token is fitted to its box, whatever the reader's font."""
    marks, y, letter, width = [], 4.0, 7.2, 720
    for name, tokens in texts:
        marks.append(_text(name, 0, y + 13, "start", fill=INK, font_weight="bold"))
        x, y = 0.0, y + 19
        for token, _, level in tokens:
            length = letter * sum(1 + (ord(each) > 0x2E7F) for each in token)
            x, y = (0.0, y + 19) if x + length > width else (x, y)
            if level:
                marks.append(_tag("rect", x=x, y=y, width=length, height=17, fill=HEAT[level - 1]))
            fitted = {"textLength": length, "lengthAdjust": "spacingAndGlyphs", "font_family": "monospace"}
            marks.append(_text(re.sub(r"\s", "\xa0", token), x, y + 13, "start", fill=INK, **fitted))
            x += length
        y += 24
    return _svg(about, width, y, marks)
