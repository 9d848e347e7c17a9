"""Opens review rounds."""

from typing import TypedDict

from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api import caller
from accounts.api.reading import read_body
from accounts.api.schema import Json, Variant
from annotation.api import SECTION, Rounds
from studies.reviews import REVIEWS, open_review


class DeclaredReview(TypedDict):
    name: str
    title: str
    description: str
    params: Json


class Opening(Rounds):
    @staticmethod
    def variants() -> dict[str, Variant]:
        return {name: Variant(each.task.title, each.description, each.params) for name, each in REVIEWS.items()}

    @extend_schema(responses={201: Rounds.serializer(alone=True)})
    def create(self, request: Request, slug: str, name: str) -> Response:
        """Open a round."""
        if name not in REVIEWS:
            raise Http404(f"There is no review “{name}”. Reviews: {', '.join(REVIEWS)}.")
        values = read_body(request, REVIEWS[name].params).model_dump(exclude_unset=True)
        return self.show(
            open_review(study=self.study, task=REVIEWS[name].task, values=values, by=caller(request)).pk, 201
        )


@extend_schema(responses=list[DeclaredReview], tags=[SECTION])
@api_view()
def reviews(request: Request) -> Response:
    """The reviews that a round can be opened for. `params` is the JSON schema of a review's parameters."""
    return Response(
        [
            DeclaredReview(
                name=name, title=each.title, description=each.description, params=each.body.model_json_schema()
            )
            for name, each in Opening.variants().items()
        ]
    )
