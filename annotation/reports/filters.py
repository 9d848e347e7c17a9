"""Lists the items behind a figure."""

from typing import Any

from django import forms
from django.db.models import BigIntegerField, Count, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from annotation.models import Assignment, Item, Round, Status
from annotation.tasks import UNSURE

VOTES = {"none": Q(n=0), "one": Q(n=1), "any": Q(n__gte=1), "several": Q(n__gte=2)}


class ItemFilter(forms.Form):
    group = forms.CharField(label="trait")
    status = forms.ChoiceField(choices=Status)
    votes = forms.ChoiceField(label="blind votes", choices=[(name, name) for name in VOTES])
    label = forms.CharField(label="someone voted")
    with_label = forms.CharField(label="and another")
    reviewer = forms.IntegerField(label="voted on by", min_value=1, max_value=BigIntegerField.MAX_BIGINT)
    with_reviewer = forms.IntegerField(label="and by", min_value=1, max_value=BigIntegerField.MAX_BIGINT)
    system = forms.CharField(label="the system said")
    expert = forms.CharField(label="the experts said")
    finished = forms.ChoiceField(choices=[("yes", "yes")])
    gold = forms.ChoiceField(label="gold items", choices=[("only", "only"), ("included", "included")])

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        for field in self.fields.values():
            field.required = False

    def chosen(self) -> dict[str, Any]:
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value}

    def items(self, round: Round) -> QuerySet[Item]:
        chosen, items = self.chosen(), round.live_items
        votes = Assignment.objects.filter(item=OuterRef("pk")).exclude(blind_label="")

        def number(found: QuerySet[Assignment]) -> Coalesce:
            return Coalesce(Subquery(found.order_by().values("item").annotate(n=Count("pk")).values("n")), 0)

        if chosen.get("gold") == "only":
            items = items.exclude(gold_label="")
        elif "gold" not in chosen and chosen.keys() - {"group", "status"}:
            items = items.filter(gold_label="")  # no figure of agreement counts them
        items = items.filter(**{name: chosen[name] for name in ("group", "status") if name in chosen})
        if "finished" in chosen:
            items = items.filter(status__in=[Status.DECIDED, Status.NO_MAJORITY])
        if "votes" in chosen:
            items = items.alias(n=number(votes)).filter(VOTES[chosen["votes"]])
        labels = [chosen[name] for name in ("label", "with_label") if name in chosen]
        for label in set(labels):
            items = items.alias(given=number(votes.filter(blind_label=label))).filter(given__gte=labels.count(label))
        for reviewer in (chosen[name] for name in ("reviewer", "with_reviewer") if name in chosen):
            items = items.filter(Exists(votes.filter(reviewer=reviewer)))
        if system := chosen.get("system"):
            items = items.exclude(system_label="") if system == "any" else items.filter(system_label=system)
        if expert := chosen.get("expert"):
            # As in the judge's figures, the auditor's vote stands in while a case waits for its panel.
            wanted = votes.exclude(blind_label=UNSURE) if expert == "any" else votes.filter(blind_label=expert)
            decided = ~Q(outcome="") if expert == "any" else Q(outcome=expert)
            items = items.filter(decided | Q(Exists(wanted), status=Status.ESCALATED))
        return items
