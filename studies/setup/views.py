"""The pages that start a study, clone one, and show what running it would take."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render

from accounts.access import ADMINS, StudyRequest, UserRequest, require_site_admin, study_view
from accounts.models import Study
from pipeline.errors import TriadError
from studies.setup.creating import Naming, NewStudy, UnknownModel, clone_study, create_study
from studies.setup.data import ANY_TRAIT, load_starter
from studies.setup.presets import PRESETS
from studies.stage_params import DEMO_MODEL
from workers.agenda import outlook
from workers.models import ACTIVE

SAES = [("train", "Train small ones on the study’s pairs"), ("published", "Load published ones")]


def _text(label: str, limit: int, help_text: str = "", required: bool = False) -> forms.CharField:
    return forms.CharField(label=label, max_length=limit, help_text=help_text, required=required)


class CloneForm(forms.Form):
    name = _text("Name", 200, required=True)
    slug = _text("Short name", 60, "For addresses and commands. Leave it empty to have one made from the name.")
    model = _text("Model", 250, "Its name on huggingface.co, or a folder. Layers keep their share of its depth.", True)
    unchecked = forms.BooleanField(
        label="Use this model without looking it up: only the workers can reach it", required=False
    )
    saes = forms.ChoiceField(label="Sparse autoencoders", choices=SAES, initial="train", widget=forms.RadioSelect)
    sae_source = _text("Their source", 250, "A repository on huggingface.co, or a folder on the worker.")
    sae_path = _text("Their path", 2000, "One SAE’s folder in the source, with {layer} for the layer.")
    sae_layers = _text("Their layers", 2000, "From 0, with commas.")

    def clean(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        if (saes := values.pop("saes", "")) == "published":
            for name in {"sae_source", "sae_layers"} - {name for name, value in values.items() if value}:
                self.add_error(name, "Published SAEs need this.")
            return values
        return values | {"sae_source": "", "train_saes": saes == "train"}


class NewStudyForm(CloneForm):
    preset = forms.ChoiceField(
        label="Preset",
        choices=[(name, each.title) for name, each in PRESETS.items()],
        initial="small",
        widget=forms.RadioSelect,
    )
    model = _text("Model", 250, f"Its name on huggingface.co, or a folder. Empty takes the paper’s, or {DEMO_MODEL}.")
    saes = forms.ChoiceField(
        label="Sparse autoencoders",
        choices=[
            ("preset", "As the preset has it: the paper’s published ones, or else small ones that are trained here"),
            *SAES,
        ],
        initial="preset",
        widget=forms.RadioSelect,
    )
    starter = forms.ChoiceField(
        label="Data",
        choices=[
            ("no", "My own, which I will import next"),
            ("yes", "The starter kit: the Big Five and 200 personas, all model-written"),
        ],
        initial="no",
        widget=forms.RadioSelect,
    )
    field_order = ["name", "slug", "starter", "preset", "model", "unchecked"]


def _page(request: UserRequest, kind: type[CloneForm], make: Callable[[dict[str, Any]], Study]) -> HttpResponse:
    require_site_admin(request.user)
    form, unknown = kind(request.POST or None), "unchecked" in request.POST
    if form.is_valid():
        try:
            return redirect("plan", make(form.cleaned_data).slug)
        except TriadError as error:
            unknown |= isinstance(error, UnknownModel)
            form.add_error("model" if isinstance(error, UnknownModel) else None, str(error))
    if not unknown:
        del form.fields["unchecked"]
    return render(request, "setup/new.html", {"form": form})


@login_required
def new_study(request: UserRequest) -> HttpResponse:
    return _page(request, NewStudyForm, lambda values: create_study(NewStudy(**values)))


@study_view(ADMINS, ["GET", "POST"])
def clone(request: StudyRequest) -> HttpResponse:
    return _page(request, CloneForm, lambda values: clone_study(request.study, Naming(**values)))


@study_view(ADMINS, ["GET", "POST"])
def plan(request: StudyRequest) -> HttpResponse:
    if request.method == "POST":
        if (kind := request.POST.get("kind")) in ANY_TRAIT:
            load_starter(request.study, [str(kind)])
            messages.success(request, "The starter kit’s were added. They are model-written.")
        return redirect(request.path)
    steps = outlook(request.study)
    ready = [forecast for _, forecast in steps if forecast and not forecast.refusal]
    context = {
        "steps": steps,
        "ready": ready,
        "seconds": sum(each.seconds or 0 for each in ready),
        "memory": max((each.memory or 0 for each in ready), default=0),
        "unknown": dict.fromkeys(each.unknown for each in ready if each.unknown and each.size),
        "running": request.study.runs.filter(state__in=ACTIVE).exists(),
        "any_trait": ANY_TRAIT,
    }
    return render(request, "setup/plan.html", context)
