"""Two studies' main figures side by side."""

from dataclasses import dataclass

from accounts.memo import kept_while
from accounts.models import Study
from pipeline.digest import digest
from studies.corpus.contents import data_stamp, in_use
from studies.personas.material import Persona
from studies.report.exhibits import Row, Sources
from studies.report.summary import Key, main_figures
from workers.stages import stage_named

OF_THE_MODEL = ("model", "revision", "layers", "other_layers", "layer", "also", "features", "source", "path")
BY_MODEL = ("valid features", "personas", "local files", "model files")
"""Parameters and input hashes that differ between a study and its clone as a matter of course."""


@dataclass(frozen=True)
class Comparison:
    rows: dict[Key, tuple[Row | None, Row | None]]
    models: list[list[str]]
    differences: list[str]  # other than the model, which could explain a gap
    shared: bool  # whether any stage has run in both


def compare(first: Study, second: Study) -> Comparison:
    both = Sources(first), Sources(second)
    one, other = map(main_figures, both)
    subjects = [about for about, _ in one | other]
    keys = sorted(one | other, key=lambda key: subjects.index(key[0]))
    differences = []
    for product in (each for each in both[0].runs if each in both[1].runs):
        mine, theirs = (each.runs[product] for each in both)
        stage = stage_named(mine.stage)
        if mine.stage != theirs.stage:
            differences.append(f"One ran “{stage.title}”, and the other “{stage_named(theirs.stage).title}”.")
        elif stage.plannable:
            data = [
                name
                for name, own in mine.input_hashes.items()
                if own != theirs.input_hashes.get(name) and name not in BY_MODEL
            ]
            fields = [
                f"“{field.title}”"
                for name, field in stage.params.in_order()
                if name not in OF_THE_MODEL and mine.params.get(name) != theirs.params.get(name)
            ]
            differences += [f"“{stage.title}” differs in {', '.join(data + fields)}."] if data + fields else []
    if _pool(first) != _pool(second) and all("persona vectors" in each.runs for each in both):
        differences.append("The studies have different personas.")
    models = [
        list(
            dict.fromkeys(
                each.runs[product].params["model"] for product in ("saes", "persona vectors") if product in each.runs
            )
        )
        for each in both
    ]
    return Comparison(
        {key: (one.get(key), other.get(key)) for key in keys},
        models,
        differences,
        bool(both[0].runs.keys() & both[1].runs.keys()),
    )


@kept_while(data_stamp)
def _pool(study: Study) -> str:
    return digest(sorted(in_use(Persona, study).values_list("digest", flat=True)))
