"""Votes that were cast elsewhere, matched to the items that a round would show."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from pathlib import Path

from django.utils import timezone

from accounts.models import Study
from annotation.imported import Case, ImportedRound, OutsideVote, stored_cases
from annotation.models import Phase
from annotation.tasks import FACET_LABELLING, TASKS, Choice, Discussion, Draft, Task
from pipeline.digest import digest
from pipeline.errors import TriadError
from pipeline.tables import Table, fold
from studies.corpus.models import Situation
from studies.imports import layouts, vote_layouts
from studies.imports.importer import PLAIN, Importer, Layout, Record, loosely, short
from studies.imports.traits import Vocabulary
from studies.imports.writing import Change, Writer
from studies.reviews import REVIEWS

MAX_SOURCES, MAX_RATERS = 20, 1000
CHUNK = 200
ELSEWHERE = "another tool"
YES_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
VoteKey = tuple[str, str, str]


class Catalogue:
    """The study's items for one task, by everything that a file may call them: hash, title or situation id."""

    def __init__(self, study: Study, task: Task) -> None:
        try:
            self.drafts, self.why_none = {digest(each.content): each for each in REVIEWS[task.name].drafts(study)}, ""
        except TriadError as error:
            self.drafts, self.why_none = {}, str(error)
        keys = dict(Situation.objects.filter(study=study).values_list("pk", "key"))
        self.named: dict[str, list[str]] = defaultdict(list)
        for content, draft in self.drafts.items():
            for name in {content, loosely(draft.title), loosely(keys.get(draft.subject.get("situation", 0), ""))}:
                self.named[name].append(content)

    def find(self, name: str, given_group: str) -> str:
        group = fold(given_group)
        found = [each for each in self.named.get(loosely(name), []) if group in ("", fold(self.drafts[each].group))]
        if len(found) > 1:
            advice = "Name it by its `content_hash`." if group else "Add a column “trait”."
            raise TriadError(f"{len(found)} items are called “{name[:80]}”. {advice}")
        if not found:
            advice = self.why_none or "Name a situation by its id or its exact text, and other items by their title."
            raise TriadError(
                f"The study has no item “{name[:80]}”{group and f' for {given_group}'} to vote on. {advice}"
            )
        return found[0]


class Gathering:
    """All the votes of one source on one task: those imported before, and the file's."""

    def __init__(self, study: Study, task: Task, source: str, catalogue: Catalogue) -> None:
        self.round, self.catalogue = ImportedRound(study, task, source), catalogue
        self.cases = stored_cases(study, task, source)
        self.raters = {loosely(rater): rater for case in self.cases.values() for _, rater, _ in case.votes}
        self.in_file: set[tuple[str, VoteKey]] = set()
        self.changed, self.file_name = False, ""

    def keep_only_the_file(self) -> int:
        """Returns how many votes that retires."""
        gone = [(content, key) for content, case in self.cases.items() for key in case.votes]
        gone = [each for each in gone if each not in self.in_file]
        for content, key in gone:
            del self.cases[content].votes[key]
        self.cases = {content: case for content, case in self.cases.items() if case.votes}
        self.changed |= bool(gone)
        return len(gone)

    def check(self) -> None:
        task = self.round.task
        for case in self.cases.values():
            for name, rater, _ in case.votes:
                if (name, rater, Phase.BLIND) not in case.votes:
                    raise TriadError(
                        f"{rater} has a final vote on “{case.draft.title[:80]}”, but no blind one. Add it."
                    )
            auditors = [key for key, vote in case.votes.items() if key[0] == task.name and vote.seated]
            if task.escalates_to and len(auditors) > task.seats and not case.gold_label:
                raise TriadError(
                    f"“{case.draft.title[:80]}” has {len(auditors)} votes, and {task.name} takes {task.seats}. "
                    "Import several raters' votes as judge_reliability."
                )

    def size(self) -> int:
        return len(self.cases) if self.changed else 0

    def write(self, writer: Writer) -> None:
        cases, self.file_name = list(self.cases.values()), writer.batch.file_name
        population = self.catalogue.drafts | {content: case.draft for content, case in self.cases.items()}
        with writer.turn():
            self.round.begin(len(cases), population.values())
        for start in range(0, len(cases), CHUNK):
            with writer.turn(len(chunk := cases[start : start + CHUNK])):
                self.round.add(chunk)

    def publish(self) -> None:
        self.round.publish(self.file_name)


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
        key, vote = (
            (task.name, gathering.raters.setdefault(loosely(rater), rater), phase),
            self._vote(record, task, draft),
        )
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
