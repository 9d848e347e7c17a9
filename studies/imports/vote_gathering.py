"""Finds the items that imported votes name, and holds one source's votes until they are written."""

from collections import defaultdict

from accounts.models import Study
from annotation.imported import ImportedRound, stored_cases
from annotation.models import Phase
from annotation.tasks import Task
from pipeline.digest import digest
from pipeline.errors import TriadError
from pipeline.tables import fold
from studies.corpus.models import Situation
from studies.imports.importer import loosely
from studies.imports.writing import Writer
from studies.reviews import REVIEWS

CHUNK = 200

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
