from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin

from django import forms

from workers.params import BadParams, Params, as_text


class ParamsForm(forms.Form):
    """A stage's parameters as a form. The declaration validates; this only shows its fields and its errors."""

    def __init__(self, params: type[Params], data: Mapping[str, Any] | None, initial: Mapping[str, Any]) -> None:
        super().__init__(data)
        self.params = params
        for name, declared in params.in_order():
            value = initial.get(name, "" if declared.is_required() else declared.get_default(call_default_factory=True))
            shown: dict[str, Any] = {
                "label": declared.title,
                "help_text": declared.description or "",
                "required": False,
            }
            if declared.annotation is bool:
                self.fields[name] = forms.BooleanField(initial=value, **shown)
            elif get_origin(declared.annotation) is Literal:
                choices = [(choice, choice) for choice in get_args(declared.annotation)]
                self.fields[name] = forms.ChoiceField(choices=choices, initial=value, **shown)
            else:
                self.fields[name] = forms.CharField(initial=as_text(value), **shown)

    def clean(self) -> dict[str, Any]:
        # An emptied field goes back to its default.
        values = {name: value for name, value in self.cleaned_data.items() if value != ""}
        try:
            self.params.parse(values)
        except BadParams as error:
            for name, problem in error.problems.items():
                self.add_error(name or None, problem)
        return values
