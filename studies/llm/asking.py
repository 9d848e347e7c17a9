"""Puts a shard's queries to the LLM, keeping each call as it ends and making none twice."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Generic

from django.db.models import Q, QuerySet

from pipeline.digest import digest
from pipeline.errors import TriadError
from pipeline.llm.calls import Completion, Decoding, Llm
from pipeline.llm.parsing import A, Unparsed, parse
from pipeline.llm.placeholders import fill
from studies import resources
from studies.llm.models import Call
from studies.llm.params import LlmParams
from studies.llm.prompts import closing, prompt_of
from studies.llm.role import Role
from workers.attempt import Attempt
from workers.stages import Json, totals_of

LOOKUP = 500
"""Recipes in one query, which SQLite limits."""


@dataclass(frozen=True)
class Query(Generic[A]):
    subject: str  # names the call on its page
    values: Mapping[str, str]  # for the prompt's placeholders
    check: Callable[[A], object] | None = None  # raises Unparsed if an answer of the right form still can't be used

    def read(self, completion: Completion, schema: type[A]) -> A | Unparsed:
        try:
            answer = parse(completion, schema)
            if self.check:
                self.check(answer)
        except Unparsed as problem:
            return problem
        return answer


def ask(attempt: Attempt, params: LlmParams, role: Role[A], queries: Sequence[Query[A]]) -> list[A | Unparsed]:
    """An answer for each query, or why there is none. The stage must have `prompt_hash` among its `hashes`."""
    if not queries:
        return []
    run, llm, prompt = attempt.run, _llm(attempt, params), prompt_of(attempt.run, role)
    schema = role.answer.model_json_schema() if params.endpoint and params.send_schema else None
    decoding = Decoding(params.max_tokens, params.temperature, params.seed, schema)
    texts = [f"{fill(prompt.text, query.values)}\n\n{closing(role)}" for query in queries]
    setting = digest([llm.provenance, params.temperature, params.seed, schema])
    recipes = [digest([setting, text]) for text in texts]
    asked = dict(zip(recipes, zip(texts, queries, strict=True), strict=True))

    def row(recipe: str, completion: Completion, *, reused: bool) -> Call:
        text, query = asked[recipe]
        answer = query.read(completion, role.answer)
        return Call(
            run=run,
            recipe=recipe,
            role=role.name,
            prompt_version=prompt.version,
            model=params.model,
            subject=query.subject[:200],
            prompt=text,
            max_tokens=params.max_tokens,
            problem=str(answer) if isinstance(answer, Unparsed) else "",
            reused=reused,
            **asdict(completion),
        )

    def save(calls: list[Call]) -> None:
        # A rival attempt at the shard may have saved the same call. The first one stands.
        Call.objects.bulk_create(calls, batch_size=50, ignore_conflicts=True)

    if not run.fresh:
        # A reply that ended under a lower limit is the same under this one, so raising it repeats only the cut ones.
        fits = Q(max_tokens=params.max_tokens) | Q(max_tokens__lt=params.max_tokens, ended=True)
        earlier = dict(_completions(Call.objects.filter(fits, run__study=run.study).exclude(run=run), list(asked)))
        save([row(recipe, completion, reused=True) for recipe, completion in earlier.items()])
    finished = dict(_completions(run.llm_calls.all(), list(asked)))
    new = [recipe for recipe in asked if recipe not in finished]
    llm.complete(
        [asked[recipe][0] for recipe in new],
        decoding,
        lambda index, completion: save([row(new[index], completion, reused=False)]),
        attempt.progress,
    )
    finished |= _completions(run.llm_calls.all(), new)
    return [query.read(finished[recipe], role.answer) for recipe, query in zip(recipes, queries, strict=True)]


def tally(answers: Sequence[object]) -> Json:
    """For a shard's summary."""
    unparsed = [str(each) for each in answers if isinstance(each, Unparsed)]
    return {"replies": len(answers), "unparsed": len(unparsed), "problems": unparsed[:1]}


def outcome_of(summaries: Sequence[Json], headline: str) -> Json:
    """For a run's summary, from its shards' tallies."""
    replies, unparsed = totals_of(summaries, ("replies", "unparsed")).values()
    if unparsed and unparsed == replies:  # so that it doesn't take the place of a run that worked
        problem = next(problem for summary in summaries for problem in summary["problems"])
        raise TriadError(
            f"Every reply of the LLM is unparsed. The first: {problem} Read them among the study's LLM calls, "
            "then start the stage again with a higher token limit, another prompt or a stronger model."
        )
    if unparsed:
        headline += f" Unparsed replies: {unparsed:,} of {replies:,}."
    return {"headline": headline, "replies": replies, "unparsed": unparsed}


def _completions(calls: QuerySet[Call], recipes: Sequence[str]) -> Iterator[tuple[str, Completion]]:
    for at in range(0, len(recipes), LOOKUP):
        for call in calls.filter(recipe__in=recipes[at : at + LOOKUP]).defer("prompt"):
            yield call.recipe, call.completion


def _llm(attempt: Attempt, params: LlmParams) -> Llm:
    llm: Llm
    if params.endpoint:
        from pipeline.llm.endpoint import Endpoint

        limits = params.model_dump(include={"concurrency", "timeout", "retries"})
        llm = Endpoint(params.endpoint, params.model, params.key_variable, **limits)
    else:
        from pipeline.llm.local import LocalLlm

        # The run's own `model` and `revision` are those of the model under study, and must not be overwritten.
        llm = LocalLlm(resources.engine(replace(attempt, environment={}), params.model, "main", "auto"))
    attempt.environment |= {f"llm_{name}": value for name, value in llm.provenance.items()}
    return llm
