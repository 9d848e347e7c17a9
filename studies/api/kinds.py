"""The two sorts of a study's record: entries, which are imported or written, and the results of one run."""

from functools import cached_property
from typing import Any, ClassVar, cast

from django.db.models import Q, QuerySet

from accounts.access import StudyRequest
from accounts.api.reading import Fields, id_field
from annotation.api import Revealing
from studies.corpus.contents import in_use
from studies.results import requested_run
from workers.models import Run, State

ENTRY = ["source", "run", "retired", "digest"]
"""The fields that every entry has."""


class FromRuns(Revealing):
    product: ClassVar[str] = ""
    other_products: ClassVar[tuple[str, ...]] = ()  # whose runs make such rows too

    @property
    def as_for_a_page(self) -> StudyRequest:
        request = cast(StudyRequest, self.request)
        request.study = self.study
        return request

    @cached_property
    def run(self) -> Run | None:
        """The finished run that the query names, or else the current one of `product`."""
        asked = requested_run(self.as_for_a_page)
        if asked and asked.product in self.other_products:
            return asked
        return requested_run(self.as_for_a_page, self.product)


class Entries(FromRuns):
    # A list has what is in use. An entry that has gone out of use can still be read, since results may name it.
    model: ClassVar[Any]
    section = "Data"
    params: ClassVar[Fields] = {"run": id_field("What this finished run wrote, in place of what is in use.")}

    def rows(self) -> QuerySet[Any]:
        found: QuerySet[Any] = self.model.objects.filter(Q(run=None) | Q(run__state=State.DONE), study=self.study)
        return found

    def listed(self) -> QuerySet[Any]:
        return self.rows().filter(run=self.run) if self.run else in_use(self.model, self.study)


class Results(FromRuns):
    # A list has the rows of one run. The rows of any finished run can be read.
    section = "Results"
    params: ClassVar[Fields] = {"run": id_field("A finished run, in place of the current one.")}

    def rows(self) -> QuerySet[Any]:
        return self.model._default_manager.filter(run__study=self.study, run__state=State.DONE)

    def listed(self) -> QuerySet[Any]:
        return self.rows().filter(run=self.run)

    def pinned(self) -> dict[str, Any]:
        return {"run": self.run.pk} if self.run else {}
