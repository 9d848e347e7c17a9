from datetime import datetime

from accounts.datasets import dataset
from accounts.models import Study
from pipeline.streams import Rows
from studies.llm.models import Call
from studies.llm.prompts import closing, versions
from studies.llm.roles import ROLES


@dataset(
    "A call to the LLM, with its prompt and its reply.",
    id=int, run=int, role=str, prompt_version=int, model=str, subject=str, prompt=str, thinking=str, text=str,
    ended=bool, problem=str, max_tokens=int, prompt_tokens=int, reply_tokens=int, reused=bool, created_at=datetime,
    state=str,
)  # fmt: skip
def calls(study: Study) -> Rows:
    about = ("id", "run", "role", "prompt_version", "model", "subject", "prompt", "thinking", "text", "ended")
    costs = ("max_tokens", "prompt_tokens", "reply_tokens", "reused", "created_at")
    for row in Call.objects.filter(run__study=study).values(*about, "problem", *costs).iterator(500):
        yield {**row, "state": "unparsed" if row["problem"] else "parsed"}


@dataset(
    "A version of a prompt for the LLM.",
    role=str, version=int, current=bool, text=str, closing=str, created_at=datetime,
)  # fmt: skip
def prompts(study: Study) -> Rows:
    for role in ROLES.values():
        for age, each in enumerate(versions(study, role)):
            yield {"role": role.name, "version": each.version, "current": not age, "text": each.text} | {
                "closing": closing(role),
                "created_at": each.created_at,
            }


DATASETS = {"llm_calls": calls, "prompts": prompts}
