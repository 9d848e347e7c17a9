"""The links at the top of a study's pages."""

from django import template
from django.urls import reverse

from accounts.access import StudyRequest
from accounts.models import Role

register = template.Library()
PLACES = {
    "Overview": ("study", ("", "plan", "clone", "stages")),
    "Data": ("pairs", ("traits", "situations", "pairs", "questions", "prompts", "llm-calls", "imports", "corpus")),
    "Features": ("features", ("features", "saes", "profiles", "selection")),
    "Situation": ("situation", ("situation",)),
    "Behaviour": ("behaviour", ("behaviour",)),
    "Personas": ("persona-map", ("manifold",)),
    "Playground": ("playground", ("playground",)),
    "Reviews": ("rounds", ("rounds",)),
    "Runs": ("runs", ("runs", "workers")),
    "Report": ("study-report", ("report", "compare")),
    "Export": ("exports", ("exports", "releases")),
    "People": ("people", ("people",)),
}
"""Each with the name of its URL, and the folders of the pages that stand under it."""
FOR_ADMINS = ("Playground", "People")


@register.filter
def navigation(request: StudyRequest) -> list[tuple[str, str, bool]]:
    folder = request.path.removeprefix(request.study.get_absolute_url()).partition("/")[0]
    return [
        (title, reverse(name, args=[request.study.slug]), folder in folders)
        for title, (name, folders) in PLACES.items()
        if request.role == Role.ADMIN or title not in FOR_ADMINS
    ]
