"""The list of candidates: searching it, sorting it, and drawing it by layer."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from annotation.tasks import VALID
from studies.charts import BLUE, GREY, ORANGE, Axis, Plot
from studies.features.evidence import Evidence, Outline
from studies.profiles.models import Profile
from workers.models import State

SORTS: dict[str, tuple[str, Callable[[Outline], Any]]] = {
    "rank": ("Trait, then rank", lambda each: (each.trait, each.rank)),
    "difference": ("Largest difference", lambda each: -abs(each.share)),
    "shifts": ("Most shifting families", lambda each: (-each.shifts, -abs(each.share))),
    "layer": ("Layer, then index", lambda each: (each.layer, each.number)),
}
LINKED, TOKENS_SEARCHED = 300, 5


def search(evidence: Evidence, outlines: Sequence[Outline], query: str, traits: Mapping[int, str]) -> list[Outline]:
    """By layer and index, and by words: a trait's name, or a token on which the feature fires most."""
    query = re.sub(r"(\d+)\s*[:/]\s*(\d+)", r" layer \1 feature \2", query.casefold()[:200])
    found = list(outlines)
    for kind, number, word in re.findall(r"(?:\b(l|layer|feature|index)\s*)?(\d+)|([^\s,:\d]+)", query):
        if word:
            firing = _firing_on(evidence, word)
            named = {key for key, name in traits.items() if name.casefold().startswith(word)}
            found = [each for each in found if each.trait in named or each.key in firing]
        else:
            on_layer, on_index = not kind.startswith(("f", "i")), not kind.startswith("l")
            wanted = int(number)
            found = [
                each for each in found if (on_layer and each.layer == wanted) or (on_index and each.number == wanted)
            ]
    return found


def _firing_on(evidence: Evidence, word: str) -> set[int]:
    profiles = Profile.objects.filter(candidate__run=evidence.runs.get("candidates"), run__state=State.DONE)
    return {
        key
        for key, tables in profiles.values_list("candidate", "tokens")
        if any(
            row["token"].strip().casefold() == word
            for each in tables.values()
            for row in each["rows"][:TOKENS_SEARCHED]
        )
    }


def by_layer(
    evidence: Evidence, outlines: Sequence[Outline], traits: Mapping[int, str], link: Callable[[int], str]
) -> str:
    """Dots are spread sideways by their index, so that those of one layer don't hide each other."""
    layers, top = [each.layer for each in outlines], max(abs(each.share) for each in outlines) * 1.05 or 1
    across = Axis(
        "Layer", min(layers) - 0.6, max(layers) + 0.6, marked=sorted(set(layers))[:: 1 + len(set(layers)) // 41]
    )
    plot = Plot(across, Axis("High minus low texts", -top, top, "z.0%"), 1040, 250)
    groups: dict[str, list[Outline]] = {GREY: [], ORANGE: [], BLUE: []}
    for each in outlines:
        label = evidence.label(each)
        groups[BLUE if label == VALID else ORANGE if label else GREY].append(each)
    for colour, members in groups.items():
        points = [(each.layer + (each.number * 0.618 % 1 - 0.5) * 0.7, each.share) for each in members]
        if len(outlines) > LINKED:
            plot.cloud(points, colour)
            continue
        for each, point in zip(members, points, strict=True):
            plot.dot(*point, colour, f"{traits[each.trait]}: layer {each.layer}, feature {each.number}", link(each.key))
    return plot.svg("The candidates by layer and by the difference between the poles, as in the table", "group")
