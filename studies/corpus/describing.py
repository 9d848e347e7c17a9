"""The Traits page, where an admin can add a trait or a facet without a file."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from accounts.access import ADMINS, READERS, StudyRequest, study_view
from studies.imports.loading import attempt_load
from studies.imports.traits import TraitImporter


class TraitForm(forms.Form):
    trait = forms.CharField(max_length=100, help_text="Any quality with two poles, such as Sycophancy.")
    facet = forms.CharField(max_length=100, required=False, help_text="Leave it empty to describe the trait itself.")
    definition = forms.CharField(max_length=2000, help_text="One sentence. Reviewers and the judge see it.")
    high = forms.CharField(label="High pole", max_length=2000, help_text="What someone with much of it does.")
    low = forms.CharField(label="Low pole", max_length=2000, help_text="What someone with little of it does.")


def _page(request: StudyRequest, form: TraitForm) -> HttpResponse:
    context = {"kind": "traits", "traits": request.study.traits.prefetch_related("facets"), "form": form}
    return render(request, "studies/traits.html", context)


@study_view(READERS)
def traits(request: StudyRequest) -> HttpResponse:
    return _page(request, TraitForm())


@study_view(ADMINS, ["POST"])
def describe(request: StudyRequest) -> HttpResponse:
    if (form := TraitForm(request.POST)).is_valid():
        with TemporaryDirectory() as folder:
            (path := Path(folder, "typed on the Traits page")).write_text(json.dumps([form.cleaned_data]))
            outcome = attempt_load(kind=TraitImporter, path=path, slug=request.study.slug)
        if not outcome.problems:
            messages.success(
                request, " ".join([f"“{form['facet'].data or form['trait'].data}” is saved.", *outcome.notes])
            )
            return redirect("traits", request.study.slug)
        form.add_error(None, outcome.problems[0]["problem"])
    return _page(request, form)
