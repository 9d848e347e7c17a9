"""Votes that were cast elsewhere: their columns, labels and raters."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from pathlib import Path

from django.utils import timezone

from annotation.imported import Case, OutsideVote
from annotation.models import Phase
from annotation.tasks import FACET_LABELLING, TASKS, Choice, Discussion, Draft, Task
from pipeline.errors import TriadError
from pipeline.tables import Table, fold
from studies.imports import layouts, vote_layouts
from studies.imports.importer import PLAIN, Importer, Layout, Record, loosely, short
from studies.imports.traits import Vocabulary
from studies.imports.vote_gathering import Catalogue, Gathering, VoteKey
from studies.imports.writing import Change
from studies.reviews import REVIEWS

MAX_SOURCES, MAX_RATERS = 20, 1000
ELSEWHERE = "another tool"
YES_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class VoteImporter(Importer):
    title, example = "Votes cast elsewhere", ""  # Triad makes up no vote, even for a template
    required = {
        "item": ("content_hash", "situation", "text", "title", "situation_id", "item_id", "id"),
        "rater": ("reviewer", "annotator", "coder", "expert", "judge", "rater_id"),
        "label": ("vote", "rating", "choice", "answer", "code"),  # not “facet”, which may hold a model's suggestion
    }
    optional = {
        "trait": ("method",),
        **dict.fromkeys(("task", "comment", "seconds", "created_at"), ()),
        "source": ("imported_from",),
        **dict.fromkeys(("phase", "reason", "gold_label", "seated", "sides_swapped"), ()),
    }

    @classmethod
    def recognise(cls, table: Table, path: Path) -> tuple[Table, Layout]:
        if table.records and {"data", "annotations"} <= set(table.header):
            return vote_layouts.from_label_studio(table, path.name), layouts.LABEL_STUDIO
        if set(table.header) >= vote_layouts.TRIAD_COLUMNS:
            return vote_layouts.from_triad(table), layouts.TRIAD
        return table, PLAIN

    def begin(self) -> None:
        self.vocabulary = Vocabulary(self.study)
        self.catalogue = cache(lambda name: Catalogue(self.study, TASKS[name]))
        self.gatherings: dict[tuple[str, str], Gathering] = {}
        self.left_out = Counter[str]()
        imported = self.study.rounds.exclude(imported_from="").values_list("imported_from", flat=True)
        self.sources = {loosely(source): source for source in imported}
        # By each name of a task: that task, and the one whose round it belongs to.
        self.tasks = {
            fold(name): (TASKS[own], review.task)
            for review in REVIEWS.values()
            for own in filter(None, (review.task.name, review.task.escalates_to))
            for name in (own, TASKS[own].title)
        }

    def _gathering(self, task: Task, record: Record) -> Gathering:
        source = short(record, "source", 50) or self.layout.name or ELSEWHERE
        source = self.sources.setdefault(loosely(source), source)
        if (task.name, source) not in self.gatherings:
            if len(self.gatherings) == MAX_SOURCES:
                raise TriadError(f"The file has more than {MAX_SOURCES} sources. “source” names the tool or the lab.")
            self.gatherings[task.name, source] = Gathering(self.study, task, source, self.catalogue(task.name))
        return self.gatherings[task.name, source]

    def add(self, record: Record) -> None:
        if (named := fold(record["task"] or FACET_LABELLING.name)) not in self.tasks:
            known = ", ".join(dict.fromkeys(task.name for task, _ in self.tasks.values()))
            raise TriadError(f"There is no task “{record['task'][:80]}”. Tasks: {known}.")
        task, of_round = self.tasks[named]
        gathering, trait = self._gathering(of_round, record), self.vocabulary.traits.get(fold(record["trait"]))
        # A hash can't be mistyped. Its item is a feature of another SAE, say, or has been reworded since.
        if self.layout == layouts.TRIAD and record["item"] not in gathering.catalogue.drafts:
            self.left_out[task.name] += 1
            return
        content = gathering.catalogue.find(record["item"], trait.name if trait else record["trait"][:100])
        draft, rater = gathering.catalogue.drafts[content], short(record, "rater", 80)
        if loosely(rater) not in gathering.raters and len(gathering.raters) >= MAX_RATERS:
            raise TriadError(f"There are more than {MAX_RATERS:,} raters. Is “rater” the right column?")
        phase = fold(record["phase"]) or Phase.BLIND.value
        if phase not in Phase.values or (phase == Phase.FINAL and task.discussion == Discussion.NEVER):
            raise TriadError(f"“phase” is “{record['phase'][:40]}”. Write blind, or final for a task with discussion.")
        key = (task.name, gathering.raters.setdefault(loosely(rater), rater), phase)
        vote = self._vote(record, task, draft)
        case = gathering.cases.setdefault(content, Case(draft))
        if record["gold_label"]:
            case.gold_label = self._choice(record["gold_label"], task, draft).label
        self._put(gathering, content, key, vote)

    def _put(self, gathering: Gathering, content: str, key: VoteKey, vote: OutsideVote) -> None:
        votes, again = gathering.cases[content].votes, (content, key) in gathering.in_file
        gathering.in_file.add((content, key))
        old = votes.get(key)
        if old and old.label == vote.label:
            self.outcome.skipped += 1
            return
        if old and (again or not self.replace):
            advice = "An earlier row says so: keep one." if again else "To change it, replace this source's votes."
            raise TriadError(f"{key[1]} already has the vote “{old.label}” on this item. {advice}")
        votes[key], gathering.changed = vote, True
        self.outcome.added, self.outcome.updated = self.outcome.added + (not old), self.outcome.updated + bool(old)

    def _vote(self, record: Record, task: Task, draft: Draft) -> OutsideVote:
        swapped = _yes_no(record, "sides_swapped", default=False)
        choice = self._choice(record["label"], task, draft, swapped=swapped)
        reason, seated = short(record, "reason") or choice.reason, _yes_no(record, "seated", default=True)
        return OutsideVote(choice.label, reason, record["comment"], _seconds(record), _time(record), seated, swapped)

    def _choice(self, given: str, task: Task, draft: Draft, *, swapped: bool = False) -> Choice:
        """By its label, the words on its button, or a facet's other name. A bare label gives no reason."""
        choices, facet = task.choices(draft.content, swapped), self.vocabulary.facets.get((draft.group, fold(given)))
        is_number = re.fullmatch(r"[-+−]?[\d.,-]+", given)  # which folding would rob of its sign
        wanted = re.sub(r"[.,]0$", "", given) if is_number else fold(facet.name if facet else given)
        for choice in choices:
            if wanted == fold(choice.label):
                return Choice(choice.label, choice.title)
            if wanted == fold(choice.title):
                return choice
        labels = ", ".join(dict.fromkeys(choice.label for choice in choices))
        raise TriadError(f"“{given[:80]}” is not a label of this item. Its labels: {labels}.")

    def changes(self) -> Sequence[Change]:
        gatherings = [each for each in self.gatherings.values() if each.in_file]
        if not gatherings:
            raise TriadError("The study has none of these items. Import its traits, situations and pairs first.")
        self.outcome.skipped += self.left_out.total()
        self.outcome.notes += [
            f"{count:,} votes on {name} were left out: the study has no item with just what their reviewers saw."
            for name, count in self.left_out.items()
        ]
        for gathering in gatherings:
            self.outcome.retired += gathering.keep_only_the_file() if self.replace else 0
            gathering.check()
        return [gathering for gathering in gatherings if gathering.changed]


def _yes_no(record: Record, name: str, *, default: bool) -> bool:
    if record[name] and record[name].lower() not in YES_NO:
        raise TriadError(f"“{name}” is “{record[name][:40]}”. Write true or false.")
    return YES_NO.get(record[name].lower(), default)


def _seconds(record: Record) -> float:
    try:
        if 0 <= (seconds := float(record["seconds"] or 0)) < 1e9:
            return seconds
    except ValueError:
        pass
    raise TriadError(f"“seconds” is “{record['seconds'][:40]}”. Write a number such as 12.5, or leave the column out.")


def _time(record: Record) -> datetime | None:
    if not record["created_at"]:
        return None
    try:
        if 1900 < (when := datetime.fromisoformat(record["created_at"])).year < 3000:
            return when if when.tzinfo else timezone.make_aware(when)
    except ValueError:
        pass
    raise TriadError(
        f"“created_at” is “{record['created_at'][:40]}”. Write it as 2026-01-31 14:05, or leave the column out."
    )
