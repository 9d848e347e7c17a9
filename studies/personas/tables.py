"""A run's figures, with the paper's beside them."""

from typing import Any

from pipeline.manifold.behaviour import CHOICE, COMBINED
from studies.personas import charts
from studies.personas.paper import ABLATIONS, Published
from studies.personas.planning import METHODS
from workers.current import current_runs
from workers.models import Run
from workers.stages import Json

GROUPS = {"high": "Pairs of high deviation", "low": "Pairs of low deviation", "random": "Random pairs"}


def tcr_tables(summary: Json, sets: list[Json], paper: Published) -> Json:
    def rows(rates: list[Json], published: dict[str, Any]) -> list[Json]:
        return [
            each | {"bar": charts.interval(each["tcr"]), "paper": published.get(each["distance"])} for each in rates
        ]

    mined, columns = {each["labels"]: each for each in sets}, {CHOICE: 0, COMBINED: 1}
    tables = [
        mined[table["labels"]]
        | {
            "rows": rows(
                table["rates"],
                {name: each[at] for name, each in paper.tcr.items()}
                if (at := columns.get(table["labels"])) is not None
                else {},
            )
        }
        for table in reversed(summary["tables"])
    ]
    gains = (paper.quartile_gains[0], None, None, paper.quartile_gains[1])
    return {
        "tables": tables,
        "quartiles": [each | {"paper": gain} for each, gain in zip(summary["quartiles"], gains, strict=False)],
        "ablations": rows(summary["ablations"], {name: each[0] for name, each in ABLATIONS.items()}),
    }


def expression_of(spoken: Run) -> Run | None:
    """The current expression scores, if they are of these dialogues."""
    judged = current_runs(spoken.study).get("expression scores")
    return judged if judged and judged.inputs["dialogues"] == spoken.pk else None


def steering_groups(spoken: Run, judged: Run | None, paper: Published) -> list[Json]:
    """A table for each group of pairs, and one for the ablations."""
    expression = {(row["group"], row["method"]): row for row in (judged.summary["table"] if judged else [])}
    rows = [expression.get((row["group"], row["method"]), {}) | row for row in spoken.summary["table"]]
    groups = [
        {
            "name": name,
            "title": title,
            "paper": paper.name if name == "high" else "",
            "rows": [
                row | {"paper": paper.steering.get(row["method"]) if name == "high" else None}
                for row in rows
                if row["group"] == name and row["method"] in METHODS
            ],
        }
        for name, title in GROUPS.items()
    ]
    ablated = [row | {"paper": ABLATIONS.get(row["method"], ())[1:]} for row in rows if row["method"] not in METHODS]
    groups.append(
        {
            "name": "ablations",
            "title": "Ablations of the geodesic, on pairs of high deviation",
            "paper": "Llama",
            "rows": ablated,
        }
    )
    return [group for group in groups if group["rows"]]
