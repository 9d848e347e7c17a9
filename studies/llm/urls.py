from django.urls import URLPattern, path

from studies.corpus.results import KINDS, corpus_run
from studies.llm import views

pages: list[URLPattern] = [
    path("prompts/", views.prompts, name="prompts"),
    path("llm-calls/", views.calls, name="llm-calls"),
    *(path(f"corpus/{product}/", corpus_run, {"product": product}, name=f"corpus-{product}") for product in KINDS),
]
