"""A study's stages as a whole: the parameters planned for each, and running all that is due."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile
from typing import Any

from django.db import transaction

from accounts.models import Study, User
from pipeline.errors import TriadError
from workers.current import Standing, current_run_ids, standings
from workers.forecast import Forecast, Forecaster
from workers.models import ACTIVE, Plan, Run
from workers.params import BadParams
from workers.runs import start_chain
from workers.stages import Json, Stage, stage_named


def planned(study: Study) -> dict[str, Json]:
    """By stage: the parameters for its first run."""
    steps: dict[str, Json] = Plan.objects.filter(study=study).values_list("steps", flat=True).first() or {}
    return steps


@transaction.atomic
def plan_stage(*, study: Study, stage: str, params: Mapping[str, Any]) -> None:
    """It takes the place of any other stage that was planned for the same product."""
    declared, plan = stage_named(stage), Plan.objects.select_for_update().get_or_create(study=study)[0]
    if not declared.plannable or declared.makes in current_run_ids(study):
        raise TriadError(f"“{declared.title}” has no first run to plan. Start it with the parameters that you want.")
    plan.steps = {name: each for name, each in plan.steps.items() if stage_named(name).makes != declared.makes}
    plan.steps[stage] = declared.params.parse(params).model_dump(mode="json")
    plan.save()


@dataclass(frozen=True)
class Entry:
    stage: Stage[Any]
    params: Json
    run: Run | None
    due: bool  # it has not run, is stale, or follows one that is due


def agenda(study: Study) -> list[Entry]:
    """For each product: the stage that made it, or else the one that is planned, or else the usual one."""
    plan, found = planned(study), [each for each in standings(study) if each.stage.plannable]
    chosen: dict[str, tuple[Standing, Json]] = {}
    for each in reversed(found):
        if not each.stage.optional:
            with suppress(BadParams):  # it can't run until someone names an LLM, say
                each.stage.params.parse({})
                chosen[each.stage.makes] = each, {}
    chosen |= {each.stage.makes: (each, plan[each.stage.name]) for each in found if each.stage.name in plan}
    chosen |= {each.stage.makes: (each, each.run.params) for each in found if each.run}
    entries: list[Entry] = []
    for each, params in sorted(chosen.values(), key=lambda pair: pair[0].stage.order):
        follows = any(earlier.due and earlier.stage.makes in each.stage.needs for earlier in entries)
        due = not each.run or bool(each.stale) or follows
        entries.append(Entry(each.stage, params, each.run, due))
    return entries


def outlook(study: Study) -> list[tuple[Entry, Forecast | None]]:
    """With a forecast for each stage that is due. One that can't run holds up those that need it."""
    forecaster, held, found = Forecaster(study), dict[str, str](), list[tuple[Entry, Forecast | None]]()
    for entry in agenda(study):
        stage, forecast = entry.stage, None
        if waits := next((held[need] for need in stage.needs if need in held), ""):
            forecast, held[stage.makes] = Forecast(refusal=f"It waits for “{waits}”."), waits
        elif entry.due and (forecast := forecaster.forecast(stage, stage.params.parse(entry.params))).refusal:
            held[stage.makes] = stage.title
        found.append((entry, forecast))
    return found


def run_everything(*, study: Study, by: User | None, stale_only: bool = False) -> Run | None:
    """Starts the first stage that can run. Each starts the next, and what can't start or fails is passed over."""
    if under_way := study.runs.filter(state__in=ACTIVE).exclude(then=[]).first():
        return under_way
    ahead = [each for each in outlook(study) if each[0].run or not stale_only]
    # One that isn't due may be by the time that its turn comes, as when new pairs are written. If not, it is reused.
    steps = [
        (entry.stage.name, entry.params)
        for entry, forecast in dropwhile(lambda each: not each[0].due, ahead)
        if (forecast and not forecast.refusal) or (not forecast and entry.stage.reusable and not entry.stage.lasting)
    ]
    run, refusals = start_chain(study=study, steps=steps, by=by)
    refusals += [forecast.refusal for _, forecast in ahead if forecast and forecast.refusal]
    if refusals and not run:
        raise TriadError(f"Nothing can run now. {refusals[0]}")
    return run
