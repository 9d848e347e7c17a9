"""SAEs, candidate features, and the evidence about each."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, TypedDict, cast

from django.db.models import Q, QuerySet
from rest_framework import serializers

from accounts.api.records import column, where
from accounts.api.schema import Json
from studies.api.kinds import Results
from studies.features.evidence import CHAIN, Evidence, Feature
from studies.features.models import Candidate, FamilyVerdict, ResponseFamily, SaeFile
from studies.profiles.evidence import evidence_of
from studies.profiles.models import Profile

Status = Literal["provisional", "audited", "stale"]
IDENTITY = {"trait": "trait__name", "sae": "sae__digest", "layer": "sae__layer"}
OF_FEATURE = {"feature": "candidate", "index": "candidate__index"}
OF_FEATURE |= {name: f"candidate__{path}" for name, path in IDENTITY.items()}


class Saes(Results):
    """The SAEs, one for each layer."""

    model, product = SaeFile, "saes"
    fields = ["run", "layer", "digest", "features", "phi_source", "quality"]
    shapes = {"quality": Json}
    filters = ["layer"]


class AboutFeatures(Results):
    # Here `run` may be a retrieval, or a probing or judging that followed it.
    filters = ["trait", "layer", "index", "feature"]

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.study, self.run)

    def pinned(self) -> dict[str, Any]:
        line = [self.evidence.runs[product].pk for product in CHAIN if product in self.evidence.runs]
        return {"run": line[-1]} | super().pinned()

    def prepare(self, rows: Sequence[Any]) -> None:
        if not rows:
            return
        if rows[0].run not in self.evidence.runs.values():  # one record, from an earlier run
            self.evidence = Evidence(self.study, rows[0].run)
        wanted = {row.shown_feature for row in rows}
        self.found = {each.candidate.pk: each for each in self.evidence.features(wanted)}

    def feature_of(self, row: Any) -> Feature:
        return self.found[row.shown_feature]

    @column
    def status(self, row: Any) -> Status:
        """Audited when people's votes stand behind both the corpus and the feature."""
        return cast(Status, self.feature_of(row).status)


class Judgement(TypedDict):
    label: str
    shifts: int
    unparsed: int
    orientation: int
    content_hash: str


class Features(AboutFeatures):
    """Candidate features, with what the judge and the experts made of each."""

    model = Candidate
    fields = ["run", "index", "rank", "pairs", "high", "low", "p", "q", "facets", "phi", "named", "passes"]
    through = IDENTITY | {"feature": "id"}
    shapes = {"facets": dict[str, list[int]]}
    filters = ["trait", "layer", "index", "named", "passes"]
    params = {
        **AboutFeatures.params,
        "label": serializers.ChoiceField(["valid", "invalid"]),
        "probed": serializers.BooleanField(),
    }

    def rows(self) -> QuerySet[Candidate]:
        return super().rows().filter(control=False)

    def listed(self) -> QuerySet[Candidate]:
        rows, probed = self.evidence.candidates, self.evidence.families.values("candidate")
        if "label" in self.query:
            outlines = self.evidence.outlines.values()
            rows = rows.filter(
                pk__in=[each.key for each in outlines if self.evidence.label(each) == self.query["label"]]
            )
        return where(rows, Q(pk__in=probed), self.query.get("probed"))

    @column
    def families(self, row: Candidate) -> int:
        return self.feature_of(row).families

    @column
    def label(self, row: Candidate) -> str | None:
        """The experts' word, else the judge's."""
        return self.feature_of(row).label or None

    @column
    def label_source(self, row: Candidate) -> str | None:
        return self.feature_of(row).label_source or None

    @column
    def judge(self, row: Candidate) -> Judgement | None:
        """`orientation` is the sign of alpha that moves replies toward the high pole."""
        if (verdict := self.feature_of(row).verdict) is None:
            return None
        return {
            "label": self.feature_of(row).outline.judge,
            "shifts": verdict.shifts,
            "unparsed": verdict.unparsed,
            "orientation": verdict.orientation,
            "content_hash": verdict.content_hash,
        }


class Reply(TypedDict):
    text: str
    ended: bool


class FamilyJudgement(TypedDict):
    finding: str
    direction: int
    reason: str
    evidence: Json


class Families(AboutFeatures):
    """Response families: one question's replies as a feature's alpha goes from lowest to highest."""

    model = ResponseFamily
    fields = ["run", "question", "alphas", "replies"]
    through = OF_FEATURE | {"facet": "question__facet__name", "question_text": "question__text"}
    shapes = {"alphas": list[float], "replies": list[Reply]}
    filters = [*AboutFeatures.filters, "facet", "question"]

    def rows(self) -> QuerySet[ResponseFamily]:
        return super().rows().filter(candidate__control=False)

    def listed(self) -> QuerySet[ResponseFamily]:
        return self.evidence.families

    def prepare(self, rows: Sequence[ResponseFamily]) -> None:
        super().prepare(rows)
        judged = FamilyVerdict.objects.filter(verdict__run=self.evidence.runs.get("verdicts"), family__in=rows)
        values: Any = judged.values("family", *FamilyJudgement.__annotations__)
        self.judged: dict[int, FamilyJudgement] = {each.pop("family"): each for each in values}

    @column
    def judge(self, row: ResponseFamily) -> FamilyJudgement | None:
        return self.judged.get(row.pk)


class Profiles(AboutFeatures):
    """What each candidate responds to, and whether it holds on paraphrases."""

    model, product = Profile, "profiles"
    fields = ["run", "peak", "examples", "tokens", "paraphrases", "high", "low", "q", "holds"]
    through = OF_FEATURE
    filters = [*AboutFeatures.filters, "holds"]

    def prepare(self, rows: Sequence[Profile]) -> None:
        super().prepare(rows)
        if rows:
            self.evidence.stale = evidence_of(self.evidence.runs["profiles"]).stale
