from collections.abc import Callable

from accounts.models import Study
from pipeline.streams import Rows
from studies.llm.models import Call
from studies.llm.prompts import closing, versions
from studies.llm.roles import ROLES


def calls(study: Study) -> Rows:
    about = ("id", "run", "role", "prompt_version", "model", "subject", "prompt", "thinking", "text", "ended")
    costs = ("max_tokens", "prompt_tokens", "reply_tokens", "reused", "created_at")
    for row in Call.objects.filter(run__study=study).values(*about, "problem", *costs).iterator(500):
        yield {**row, "state": "unparsed" if row["problem"] else "parsed"}


def prompts(study: Study) -> Rows:
    for role in ROLES.values():
        for age, each in enumerate(versions(study, role)):
            yield {"role": role.name, "version": each.version, "current": not age, "text": each.text} | {
                "closing": closing(role),
                "created_at": each.created_at,
            }


DATASETS: dict[str, Callable[[Study], Rows]] = {"llm_calls": calls, "prompts": prompts}
