"""The chosen features, what steering with them did, and the answers behind those figures."""

from collections.abc import Sequence
from typing import Any, TypedDict

from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response as Answer

from accounts.api.reading import query_of
from accounts.api.records import column
from accounts.api.schema import Json, answers
from studies.api.kinds import Results
from studies.evaluation.models import Response
from studies.evaluation.status import statuses
from workers.current import ancestry


class Evaluated(TypedDict):
    run: int
    stale: str
    features: list[Json]
    tables: list[Json]


class Evaluation(Results):
    def get_query_class(self) -> type[serializers.Serializer[Any]]:
        return query_of(self.params)

    @extend_schema(responses=answers(Evaluated))
    def read(self, request: Request, **address: Any) -> Answer:
        if self.run is None:
            raise Http404(f"This study has no {self.product} yet. Run the stage first.")
        status, stale = statuses(self.run)
        features = ancestry(self.run)["selection"].summary["features"]
        return Answer(
            Evaluated(
                run=self.run.pk,
                stale=stale,
                features=[each | {"status": status[each["name"]]} for each in features],
                tables=[each | {"status": status[each["trait"]]} for each in self.run.summary.get("tables", [])],
            )
        )


class Selection(Evaluation):
    """The feature that was chosen for each trait, with those that were tried. It has no tables."""

    product = "selection"


class Situation(Evaluation):
    """The Situation results. There is a table for each trait and scoring mode, with its status."""

    product = "situation results"


class Behaviour(Evaluation):
    """The Behaviour results. There is a table for each trait and scoring mode, with its status."""

    product = "behaviour results"


class Responses(Results):
    model = Response
    filters = ["trait", "item", "scoring", "method", "alpha", "hit", "invalid"]
    fields = ["run", *filters, "choice", "margin", "reply"]

    def rows(self) -> Any:
        return super().rows().filter(run__product=self.product)

    def prepare(self, rows: Sequence[Response]) -> None:
        self.by_trait = statuses(rows[0].run)[0] if rows else {}

    @column
    def status(self, row: Response) -> str:
        """That of its trait's feature. Empty for a baseline that all traits share."""
        return self.by_trait.get(row.trait, "")


class SituationResponses(Responses):
    """The answers to trait items, under each condition."""

    product = Situation.product


class BehaviourResponses(Responses):
    """The answers to ability items, under each condition."""

    product = Behaviour.product
