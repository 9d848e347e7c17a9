"""Whether each of a study's current results is provisional, audited or stale."""

from collections.abc import Mapping
from functools import cache, cached_property

from accounts.models import Study
from annotation.tasks import VALID
from studies.corpus.gate import AUDITED, PROVISIONAL, STALE
from studies.features.evidence import Evidence, Outline, chosen_in
from studies.personas.triplets import validation_of
from workers.current import standings
from workers.models import Run


class Statuses:
    def __init__(self, study: Study) -> None:
        self.study, self.standings = study, standings(study)
        self.runs = {each.stage.makes: each.run for each in self.standings if each.run}
        self.stale = {each.stage.makes for each in self.standings if each.stale}
        self.validation = cache(validation_of)

    @cached_property
    def evidence(self) -> Evidence:
        """Its features read provisional or audited. Whether a result is stale is for `of` to say."""
        evidence = Evidence(self.study)
        evidence.stale = ""
        return evidence

    def made_from(self, product: str) -> Mapping[str, Run]:
        """The current runs that it rests on, unless it is stale."""
        run = self.runs[product]
        return {name: each for need in run.inputs for name, each in self.made_from(need).items()} | {product: run}

    @cached_property
    def _judged(self) -> list[Outline]:
        decided = self.evidence.decided
        return [each for each in self.evidence.outlines.values() if each.judge == VALID or each.content_hash in decided]

    def of(self, product: str) -> str:
        """The corpus and SAEs rest on no label, candidates on the facet labels, and verdicts on the audit too."""
        if product not in self.runs or product in self.stale:
            return STALE if product in self.stale else ""
        made_from, evidence = self.made_from(product), self.evidence
        if "triplets" in made_from:
            return self.validation(made_from["triplets"]).status
        if "selection" in made_from:
            chosen = [evidence.outlines[key] for key in chosen_in(made_from["selection"])]
            audited = set(map(evidence.status, chosen)) == {AUDITED}
        elif "verdicts" in made_from:
            audited = set(map(evidence.status, self._judged)) == {AUDITED}
        elif "candidates" in made_from:
            audited = {each.trait for each in evidence.outlines.values()} <= evidence.audited_traits
        else:
            return ""
        return AUDITED if audited else PROVISIONAL
