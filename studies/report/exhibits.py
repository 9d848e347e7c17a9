"""What a report is made of: tables and figures whose numbers know where they came from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.urls import reverse

from studies.status import Statuses
from workers.models import Run


@dataclass(frozen=True)
class Number:
    value: float | None
    format: str = ".2f"
    low: float | None = None  # its 95% interval, if it has one
    high: float | None = None
    link: str = ""  # to what it was worked out from, if that is not its row's page

    def written(self, value: float | None) -> str:
        if self.format == "p" and value is not None:
            return "< 0.001" if value < 0.001 else f"{value:.3f}"
        return "–" if value is None else format(value, self.format).replace("-", "−")

    @property
    def text(self) -> str:
        return self.written(self.value)

    @property
    def interval(self) -> str:
        return "" if self.low is None else f"[{self.written(self.low)}, {self.written(self.high)}]"


def count(value: int | None, link: str = "") -> Number:
    return Number(value, ",", link=link)


def estimate(found: Mapping[str, Any] | None, format: str = ".2f", scale: float = 1, link: str = "") -> Number:
    value, low, high = (
        None if not found or found[name] is None else scale * found[name] for name in ("value", "low", "high")
    )
    return Number(value, format, low, high, link)


Cell = Number | str
"""Text, or a published figure written as text, links nowhere."""


@dataclass(frozen=True)
class Source:
    status: str = ""
    run: Run | None = None
    page: str = ""  # where the numbers are shown with what is behind them
    votes: str = ""  # the page of the votes behind them, once there are any


@dataclass(frozen=True)
class Row:
    cells: Sequence[Cell]
    source: Source


@dataclass(frozen=True)
class Table:
    name: str  # in addresses and file names
    title: str
    note: str
    header: Sequence[str]  # Triad's own words, never a user's
    rows: Sequence[Row]
    paper: str = ""  # its counterpart
    published: str = ""  # a note on the last column, if that has the paper's figures
    folded: bool = False  # on the page, it opens with a click


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    note: str
    svg: str
    source: Source
    paper: str = ""


Exhibits = Iterator[Table | Figure]


class Sources(Statuses):
    """A study's current results, each with its status and its links."""

    @cached_property
    def traits(self) -> dict[int, str]:
        return dict(self.study.traits.values_list("pk", "name"))

    def url(self, name: str, *arguments: object, **query: object) -> str:
        return reverse(name, args=[self.study.slug, *arguments], query=query)

    def source(self, product: str, page: str, **query: object) -> Source:
        run, triplets = self.runs[product], self.made_from(product).get("triplets")
        round = self.validation(triplets).round if triplets else None
        return Source(
            self.of(product), run, self.url(page, run=run.pk, **query), self.url("items", round) if round else ""
        )
