"""A study's report as a whole, and as files."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import timezone

from accounts.models import Study
from annotation.reports.report import METHOD
from pipeline.errors import TriadError
from pipeline.tables import fold
from studies.corpus.contents import count_of
from studies.corpus.models import ContrastPair, ProbingQuestion
from studies.releases.public import public_settings
from studies.report import agreement, formats, personas, summary, traits
from studies.report.exhibits import Exhibits, Figure, Sources, Table
from studies.reviews import REVIEWS
from workers.params import as_text
from workers.stages import stage_named

PARTS: dict[str, tuple[Callable[[Sources], Exhibits], ...]] = {
    "Summary": (summary.summary,),
    "Person": (traits.corpus, traits.candidates, traits.profiles),
    "Situation": (traits.situation,),
    "Behaviour": (traits.behaviour,),
    "Persona manifold": (personas.geometry, personas.distances, personas.steering),
    "Expert agreement": (agreement.agreement,),
}
STYLES = ("base", "evidence", "report")
WHOLE = "report.html"


def _tidy(table: Table) -> Table:
    """Without the columns that are empty throughout, such as the paper's for a trait that it lacks."""
    kept = [at for at in range(len(table.header)) if any(row.cells[at] for row in table.rows)]
    rows = (
        [replace(row, cells=[row.cells[at] for at in kept]) for row in table.rows]
        if table.header[len(kept) :]
        else table.rows
    )
    note = f"{table.note} {table.published}".strip() if len(table.header) - 1 in kept else table.note
    return replace(table, note=note, header=[table.header[at] for at in kept], rows=rows)


class Report:
    def __init__(self, study: Study) -> None:
        self.study, self.sources = study, Sources(study)

    def _exhibits(self, title: str) -> Exhibits:
        found = (exhibit for part in PARTS[title] for exhibit in part(self.sources))
        for each in sorted(found, key=lambda each: isinstance(each, Table) and each.folded):
            if isinstance(each, Figure) or each.rows:
                yield _tidy(each) if isinstance(each, Table) else each

    @cached_property
    def sections(self) -> dict[str, list[Table | Figure]]:
        return {title: found for title in PARTS if (found := list(self._exhibits(title)))}

    def _methods(self) -> dict[str, Any]:
        """Folders and endpoints are left out, as in a release, since a report travels."""
        runs: list[dict[str, Any]] = [
            {
                "run": run,
                "stage": stage_named(run.stage),
                "params": public_settings(run.params),
                "environment": public_settings(run.environment),
            }
            for run in self.sources.runs.values()
            if stage_named(run.stage).plannable
        ]
        for each in runs:
            fields = each["stage"].params.in_order()
            each["listed"] = [
                (field.title, as_text(each["params"][name])) for name, field in fields if name in each["params"]
            ]
        retrieval, selection = map(self.sources.runs.get, ("candidates", "selection"))
        named = {fold(each.rsplit(":", 2)[0]) for each in selection.params["features"]} if selection else set()
        chosen = (
            [each for each in selection.summary["features"] if fold(each["name"]) not in named] if selection else []
        )
        return {
            "pairs_read": retrieval and round(sum(retrieval.shards.values_list("weight", flat=True))),
            "developed": [each["name"] for each in chosen if each["items"]],
            "undeveloped": [each["name"] for each in chosen if not each["items"]],
            "reviews": [
                (each.task.title, REVIEWS[each.task_name].description, agreement.reviewers(each))
                for each in agreement.reviewed(self.sources)
            ],
            "runs": runs,
            "ran": {
                each["run"].stage: {**each["params"], **each["environment"], "summary": each["run"].summary}
                for each in runs
            },
            "pairs": count_of(self.study, ContrastPair),
            "questions": count_of(self.study, ProbingQuestion),
            "credits": self.study.batches.published()
            .exclude(credit="")
            .order_by("credit")
            .values_list("credit", "licence")
            .distinct(),
            "agreement": METHOD if "Expert agreement" in self.sections else "",
        }

    def context(self, site: str = "") -> dict[str, Any]:
        """With `site`, such as https://triad.example.org, the links work from anywhere."""
        numbers = {Table: count(1), Figure: count(1)}

        def shown(each: Table | Figure) -> dict[str, Any]:
            label = {"exhibit": each, "label": f"{type(each).__name__} {next(numbers[type(each)])}"}
            if isinstance(each, Figure):
                return label | {"source": formats.source_html(each.source, site)}
            return label | {
                "rows": formats.html_rows(each, site),
                "header": zip(each.header, formats.numeric(each), strict=True),
            }

        sections = {title: [*map(shown, exhibits)] for title, exhibits in self.sections.items()}
        return {"study": self.study, "site": site, "sections": sections, "now": timezone.now(), **self._methods()}

    def file_names(self) -> list[str]:
        endings = {Table: list(formats.TABLE_FORMATS), Figure: ["svg"]}
        exhibits = (each for found in self.sections.values() for each in found)
        return [WHOLE, *(f"{each.name}.{ending}" for each in exhibits for ending in endings[type(each)])]

    def file(self, name: str, site: str) -> tuple[bytes, str]:
        """Its content and media type."""
        if name == WHOLE:
            style = "\n".join(
                Path(str(finders.find(f"triad/{each}.css"))).read_text(encoding="utf-8") for each in STYLES
            )
            return render_to_string("report/file.html", self.context(site) | {"style": style}).encode(), "text/html"
        stem, _, ending = name.rpartition(".")
        for each in (each for found in self.sections.values() for each in found if each.name == stem):
            if isinstance(each, Figure) and ending == "svg":
                return each.svg.encode(), "image/svg+xml"
            if isinstance(each, Table) and ending in formats.TABLE_FORMATS:
                media_type, write = formats.TABLE_FORMATS[ending]
                return "".join(write(each)).encode(), media_type
        raise TriadError(f"The report has no “{name}”. It has {', '.join(self.file_names())}.")
