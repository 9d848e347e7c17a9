"""A study's prompts: their versions, and which one a run uses."""

from typing import Any

from django.db import transaction

from accounts.models import Study, User
from pipeline.digest import digest
from pipeline.errors import TriadError
from pipeline.llm.placeholders import placeholders
from studies.llm.models import Prompt
from studies.llm.role import Role
from workers.models import Run

MAX_LENGTH = 20_000


def versions(study: Study, role: Role[Any]) -> list[Prompt]:
    """The current one first, and the built-in one last."""
    return [*study.prompts.filter(role=role.name), Prompt(study=study, role=role.name, version=0, text=role.prompt)]


def closing(role: Role[Any]) -> str:
    return f"Answer with one JSON object of this form, and nothing else:\n{role.form}"


def _hash(role: Role[Any], prompt: Prompt) -> dict[str, str]:
    return {f"instructions for the {role.title.lower()}": digest([prompt.text, closing(role)])}


def prompt_hash(study: Study, role: Role[Any]) -> dict[str, str]:
    """For a stage's `hashes`."""
    return _hash(role, versions(study, role)[0])


def prompt_of(run: Run, role: Role[Any]) -> Prompt:
    """The version that was current when the run was started, so that an edit never splits a run."""
    for prompt in versions(run.study, role):
        if _hash(role, prompt).items() <= run.input_hashes.items():
            return prompt
    raise TriadError(f"The built-in prompt of the {role.title.lower()} has changed. Start the stage again.")


@transaction.atomic
def save_prompt(*, study: Study, role: Role[Any], text: str, by: User) -> Prompt:
    """Adds a version, unless the text is that of the current one."""
    text = text.replace("\r\n", "\n").strip()
    if len(text) > MAX_LENGTH or "\0" in text:
        raise TriadError(f"A prompt is plain text of at most {MAX_LENGTH:,} characters. Shorten it, or retype it.")
    if unknown := sorted(placeholders(text) - set(role.placeholders)):
        raise TriadError(f"There is no placeholder “{unknown[0]}”. This prompt has {', '.join(role.placeholders)}.")
    if missing := [name for name in role.required if name not in placeholders(text)]:
        raise TriadError("The LLM can't do its work without {{" + missing[0] + "}}. Put it in the prompt.")
    Study.objects.select_for_update(no_key=True).get(pk=study.pk)  # two admins saving at once take turns
    current = versions(study, role)[0]
    if text == current.text:
        return current
    return study.prompts.create(role=role.name, version=current.version + 1, text=text, created_by=by)
