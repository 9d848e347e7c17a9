from collections.abc import Mapping
from typing import Any

from django import forms

from studies.imports.columns import Options, Reading, fields_of
from studies.imports.kinds import KINDS
from studies.imports.loading import MAX_CREDIT, MAX_LICENCE

TITLES = [(name, kind.title) for name, kind in KINDS.items()]
SHARED_BY_ROWS = ("trait", "personality", "facet", "category", "type", "group", "construct", "task", "rater", "source")
"""Fields for which the page offers one value for the whole file."""
LABELS = {
    "personality": "Trait",
    **{f"response_{pole}{at}": f"{pole.capitalize()} option {at}" for pole in ("high", "low") for at in (1, 2)},
}
HINTS = {
    "also_called": "Another name that files may use for it.",
    "clause": "The opening that both reactions follow.",
    "high": "For the high pole of the trait.",
    "low": "For the low pole.",
    "id": "What pairs, questions and votes may call it.",
    "keyed": "plus, or minus if it is reverse-scored.",
    "original_clause": "The clause of the pair that it rewords.",
    "original_high": "Tells apart pairs that share a clause.",
    "situation_id": "The id of a situation that the study already has.",
    "source": "Who wrote it, or for votes the tool or lab where they were cast.",
    "task": "The kind of review: facet labelling, unless you say otherwise.",
    "phase": "blind, or final for a vote after discussion.",
    **dict.fromkeys(("reason", "gold_label", "seated", "sides_swapped"), "Only Triad's own export has this."),
}


class FileForm(forms.Form):
    kind = forms.ChoiceField(label="What it holds", choices=TITLES)
    file = forms.FileField(help_text="Excel (xlsx), CSV, TSV, JSON, JSON Lines or Parquet, up to 200 MB.")


class MappingForm(forms.Form):
    sheet = forms.CharField(required=False, max_length=200, strip=False, widget=forms.HiddenInput)
    credit = forms.CharField(required=False, max_length=MAX_CREDIT, help_text="Who made it, as a release should say.")
    licence = forms.CharField(required=False, max_length=MAX_LICENCE, help_text="Such as CC-BY-4.0.")
    replace = forms.BooleanField(
        required=False,
        label="Replace what the study has of this kind",
        help_text="Whatever the file lacks is retired. Results that read it turn stale.",
    )

    def __init__(self, kind: str, data: Mapping[str, Any] | None) -> None:
        super().__init__(data)
        self.kind = KINDS[kind]
        for name in fields_of(self.kind):
            self.fields[f"column-{name}"] = forms.CharField(required=False, widget=forms.Select)
            if name in SHARED_BY_ROWS:
                shown = {"placeholder": "or one value for every row", "aria-label": f"One {name} for every row"}
                self.fields[f"value-{name}"] = forms.CharField(required=False, widget=forms.TextInput(shown))

    def options(self, *, dry_run: bool) -> Options:
        data = self.cleaned_data
        columns, values = (
            {name: data.get(f"{part}-{name}", "") for name in fields_of(self.kind)} for part in ("column", "value")
        )
        return Options(columns, values, data["credit"], data["licence"], data["replace"], dry_run, data["sheet"])

    def show(self, reading: Reading) -> list[dict[str, Any]]:
        """Offers the file's columns, and starts from what the reading has chosen. Returns each field's controls."""
        options, controls = reading.options, []
        choices = [("", "(none)"), *((cell, cell) for cell in reading.table.header if cell)]
        self.initial = {**reading.credit, "replace": options.replace, "sheet": next(iter(reading.table.sheets), "")}
        for name, column in reading.mapping.items():
            self.fields[f"column-{name}"].widget.choices = choices
            self.initial |= {f"column-{name}": column, f"value-{name}": options.values.get(name)}
            about = {"label": LABELS.get(name) or name.replace("_", " ").capitalize(), "hint": HINTS.get(name, "")}
            value = self[f"value-{name}"] if name in SHARED_BY_ROWS else None
            controls.append(
                about | {"required": name in self.kind.required, "column": self[f"column-{name}"], "value": value}
            )
        return controls
