from collections.abc import Iterator
from typing import Any

from accounts.datasets import dataset
from accounts.models import Study
from pipeline.streams import JSON
from studies.profiles.evidence import evidence_of, with_status
from workers.current import current_runs


@dataset(
    "A characterised feature: the tokens where it fires most, and its counts on paraphrased pairs.",
    feature=int, trait=str, sae=str, layer=int, index=int, rank=int, named=bool, pairs=int, high=int, low=int,
    passes=bool, paraphrased_pairs=int, paraphrased_high=int, paraphrased_low=int, paraphrased_q=float,
    paraphrased_holds=bool, peak=float, top_tokens=JSON, examples=JSON, status=str, run=int,
)  # fmt: skip
def profiles(study: Study) -> Iterator[dict[str, Any]]:
    run = current_runs(study).get("profiles")
    for profile, status in with_status(evidence_of(run)) if run else ():
        candidate = profile.candidate
        yield {
            "feature": candidate.pk,
            "trait": candidate.trait.name,
            "sae": candidate.sae.digest,
            "layer": candidate.sae.layer,
            **{name: getattr(candidate, name) for name in ("index", "rank", "named", "pairs", "high", "low", "passes")},
            "paraphrased_pairs": profile.paraphrases,
            **{f"paraphrased_{name}": getattr(profile, name) for name in ("high", "low", "q", "holds")},
            "peak": profile.peak,
            "top_tokens": profile.tokens,
            "examples": [{"high": high, "low": low} for high, low in profile.examples],
            "status": status,
            "run": profile.run_id,
        }


DATASETS = {"profiles": profiles}
