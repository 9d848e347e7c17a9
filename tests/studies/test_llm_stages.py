"""The stages that ask an LLM, end to end against a scripted endpoint. The raters here are simulated."""

import json
import re
import subprocess
import sys
from collections import Counter
from itertools import count

import pytest
from django.apps import apps

from annotation.queue import next_assignment
from annotation.tasks import FACET_LABELLING, NONE
from annotation.voting import Ballot, cast_vote
from pipeline.errors import TriadError
from studies.corpus.contents import in_use
from studies.corpus.gate import gate_of
from studies.corpus.models import ContrastPair, Paraphrase, ProbingQuestion, Suggestion
from studies.exports import DATASETS
from studies.features import audit
from studies.llm.extraction import ExtractorParams, extract_choices, extractor_hash
from studies.llm.models import Call
from studies.llm.prompts import save_prompt
from studies.llm.roles import FILTER
from studies.reviews import open_review
from tests.fake_llm import Raw, chat, fake_llm
from tests.jobs import drain, finish, load_small_corpus, load_text, run_stage, run_tiny_chain
from workers.agenda import run_everything
from workers.attempt import Attempt
from workers.current import standings
from workers.models import Run, Shard, State
from workers.runs import retry_run, start_run

TRAITS = """trait,facet,definition,high,low
Daring,,Taking risks.,Bold.,Careful.
Daring,Speed,Liking pace.,Fast.,Slow.
Daring,Height,Liking heights.,Climbs.,Stays down.
Daring,Depth,Liking depths.,Dives.,Floats.
"""
SUGGESTED = {"A race.": "Speed", "A chase.": "speed", "A sled.": "Speed", "A cliff.": "Height", "A nap.": None}


def after(label, prompt):
    return re.search(f"^{label}: (.*)", prompt, re.MULTILINE)[1]


def obliging(prompt):
    if '"facet":' in prompt:
        return {"facet": SUGGESTED[after("The situation", prompt)]}
    if '"pairs":' in prompt:
        scenes = [f"{after('The situation', prompt)} Scene {number}," for number in range(9)]
        return {"pairs": [{"clause": scene, "high": f"{scene} I go.", "low": "I stay."} for scene in scenes]}
    if '"question":' in prompt:
        return {"question": f"{after('The situation', prompt)} What do you do?"}
    return {"clause": f"Again: {after('Clause', prompt)}", "high": "off I run.", "low": "here I remain."}


@pytest.fixture
def server():
    with fake_llm() as fake:
        fake.answer, fake.params = obliging, {"model": "scripted", "endpoint": fake.url, "retries": 0}
        yield fake


@pytest.fixture
def study(cast, tmp_path):
    assert not load_text(cast.study, "traits", TRAITS, tmp_path).problems
    assert not load_text(cast.study, "situations", "\n".join(["situation", *SUGGESTED]), tmp_path).problems
    return cast.study


def build(study, server):
    steps = {
        "filter_situations": server.params,
        "write_pairs": server.params | {"per_situation": 4},
        "sample_pairs": {"per_trait": 18},
        "draw_questions": server.params,
        "paraphrase": server.params,
    }
    return {stage: finish(study, stage, **params) for stage, params in steps.items()}


def stale(study):
    return [each.stage.name for each in standings(study) if each.stale]


def counts(run):
    return {each["facet"]: (each["made"], each["wanted"], each["short"]) for each in run.summary["facets"]}


def usable(study):
    return ContrastPair.objects.filter(pk__in=[key for each in gate_of(study).usable(ContrastPair) for key in each.ids])


def test_a_corpus_is_built_from_bare_situations_and_no_facet_is_padded(study, server):
    runs = build(study, server)
    assert counts(runs["filter_situations"]) == {"Speed": (3, 0, False), "Height": (1, 0, False), "Depth": (0, 0, True)}
    assert counts(runs["sample_pairs"]) == {"Speed": (6, 6, False), "Height": (4, 6, True), "Depth": (0, 6, True)}
    assert "fall short: Height, Depth" in runs["sample_pairs"].summary["headline"]
    drawn = Counter(usable(study).values_list("situation__text", flat=True))
    assert drawn == {"A race.": 2, "A chase.": 2, "A sled.": 2, "A cliff.": 4}
    assert Counter(row["in_sample"] for row in DATASETS["pairs"](study)) == {True: 10, False: 6}
    assert in_use(ContrastPair, study).first().texts == ("A race. Scene 0, I go.", "A race. Scene 0, I stay.")
    assert [each.facet.name for each in in_use(ProbingQuestion, study)] == ["Speed", "Height"]
    assert {each.pair for each in in_use(Paraphrase, study)} == set(usable(study))
    for model in (Suggestion, ContrastPair, ProbingQuestion, Paraphrase):
        assert all(each.run and each.source == "model scripted" for each in in_use(model, study))
    assert stale(study) == [] and build(study, server) == runs
    assert len(server.requests) == 5 + 4 + 2 + 10


def test_a_rerun_after_votes_follows_the_experts_and_pays_only_for_what_changed(cast, study, server):
    build(study, server)
    round = open_review(study=study, task=FACET_LABELLING, values={}, by=cast.admin)
    for reviewer in cast.reviewers[:3]:
        while seat := next_assignment(round=round, reviewer=reviewer):
            label = {"A chase.": NONE, "A sled.": "Depth"}.get(seat.item.title, seat.item.system_label)
            choice = next(
                each for each in FACET_LABELLING.choices(seat.item.content.body, False) if each.label == label
            )
            cast_vote(assignment=seat, ballot=Ballot(choice, round.guideline))
    assert stale(study) == ["write_pairs", "sample_pairs", "draw_questions", "paraphrase"]
    server.requests.clear()
    run_everything(study=study, by=cast.admin, stale_only=True)
    drain()
    assert stale(study) == []
    pairs = Counter(in_use(ContrastPair, study).values_list("situation__text", "facet__name"))
    assert pairs == {("A race.", "Speed"): 4, ("A cliff.", "Height"): 4, ("A sled.", "Depth"): 4}
    assert [after("The situation", each.prompt) for each in server.requests if '"pairs":' in each.prompt] == ["A sled."]
    assert {row["status"] for name in ("pairs", "questions") for row in DATASETS[name](study)} == {"audited"}
    assert in_use(ProbingQuestion, study).count() == 3
    assert sorted(each.pair_id for each in in_use(Paraphrase, study)) == [each.pk for each in usable(study)]


def test_what_is_imported_is_not_written_a_second_time(cast, study, server, tmp_path):
    build(study, server)
    load_text(study, "pairs", 'trait,facet,clause,high,low\nDaring,Speed,"A race. Scene 0,",I go.,I stay.', tmp_path)
    load_text(study, "questions", "trait,facet,question\nDaring,Speed,How fast?\nDaring,Height,How high?", tmp_path)
    finish(study, "draw_questions", **server.params)
    assert in_use(ContrastPair, study).count() == 16
    assert [each.text for each in in_use(ProbingQuestion, study)] == ["How fast?", "How high?"]


def test_a_retry_repeats_no_finished_call(cast, study, server):
    server.answer = lambda prompt: Raw(500, "down") if "A sled." in prompt else obliging(prompt)
    run = run_stage(study, "filter_situations", **server.params, concurrency=1)
    assert run.state == State.FAILED and "500" in run.error and not Suggestion.objects.exists()
    server.answer = obliging
    retry_run(run=run, by=cast.admin)
    drain()
    asked = Counter(after("The situation", each.prompt) for each in server.requests)
    assert asked == dict.fromkeys(SUGGESTED, 1) | {"A sled.": 2}
    assert in_use(Suggestion, study).count() == 4 and run.llm_calls.count() == 5


def test_a_higher_limit_repeats_only_cut_replies_and_a_fresh_run_repeats_all(study, server):
    server.answer = lambda prompt: chat("<think>Hm", "length") if "A cliff." in prompt else obliging(prompt)
    first = finish(study, "filter_situations", **server.params, max_tokens=10)
    assert first.summary["unparsed"] == 1 and "still thinking" in first.llm_calls.exclude(problem="").get().problem
    server.answer = obliging
    second = finish(study, "filter_situations", **server.params, max_tokens=99)
    assert (second.summary["made"], second.llm_calls.filter(reused=True).count(), len(server.requests)) == (4, 4, 6)
    start_run(study=study, stage="filter_situations", params=second.params, by=None, fresh=True)
    drain()
    assert len(server.requests) == 11 and in_use(Suggestion, study).count() == 4


def test_a_run_with_no_readable_reply_fails_and_leaves_the_last_result_in_use(study, server, cast, client):
    finish(study, "filter_situations", **server.params)
    server.answer = lambda prompt: {"facet": "Charm"}
    run = run_stage(study, "filter_situations", **server.params, seed=1)
    assert run.state == State.FAILED and "not one of the trait's" in run.error
    assert in_use(Suggestion, study).count() == 4
    client.force_login(cast.analyst)
    assert client.get(f"/studies/lab/llm-calls/?run={run.pk}&show=unparsed").text.count("Charm") == 5


def test_a_copied_reaction_is_no_paraphrase(study, server):
    build(study, server)
    copy = {"clause": "Elsewhere,", "high": "i go.", "low": "I wait."}
    server.answer = lambda prompt: copy if "A cliff." in prompt else obliging(prompt)
    assert counts(finish(study, "paraphrase", **server.params, seed=1))["Height"] == (0, 4, True)


def test_an_edited_prompt_makes_results_stale_but_never_changes_a_started_run(cast, study, server):
    run = start_run(study=study, stage="filter_situations", params=server.params, by=None)
    save_prompt(study=study, role=FILTER, text="Mind {0}.\n{{facets}}\nThe situation: {{situation}}", by=cast.admin)
    drain()
    assert set(run.llm_calls.values_list("prompt_version", flat=True)) == {0} and stale(study) == ["filter_situations"]
    edited = finish(study, "filter_situations", **server.params)
    assert all(call.prompt.startswith("Mind {0}.\n- Speed") for call in edited.llm_calls.all())
    save_prompt(study=study, role=FILTER, text=FILTER.prompt, by=cast.admin)
    assert finish(study, "filter_situations", **server.params) == run


def test_only_an_admin_edits_a_prompt_and_a_refused_text_is_not_lost(cast, client):
    page, text = "/studies/lab/prompts/?role=judge", "Is {{trait}} in {{replies}}?"
    for user, reads, writes in ((cast.outsider, 404, 404), (cast.reviewers[0], 403, 403), (cast.analyst, 200, 403)):
        client.force_login(user)
        assert client.get(page).status_code == client.get("/studies/lab/llm-calls/").status_code == reads
        assert client.post(page, {"text": text}).status_code == writes
    client.force_login(cast.admin)
    for bad, advice in (("Is {{trait}} there?", "without {{replies}}"), (text + "{{colour}}", "placeholder “colour”")):
        shown = client.post(page, {"text": bad}).text
        assert advice in shown and bad in shown
    assert "Saved as version 1" in client.post(page, {"text": text}, follow=True).text
    assert "Nothing has changed" in client.post(page, {"text": text}, follow=True).text
    assert [(each.version, each.text) for each in cast.study.prompts.all()] == [(1, text)]


def test_each_stage_has_a_results_page(cast, study, server, client):
    client.force_login(cast.analyst)
    assert "No results yet" in client.get("/studies/lab/corpus/pairs/").text
    build(study, server)
    shown = {
        "suggestions": "A cliff.",
        "pairs": "Tokens: 44 in and 28 out",
        "sample": "falls short",
        "questions": "What do you do?",
        "paraphrases": "Was: I go.",
    }
    for product, words in shown.items():
        assert words in client.get(f"/studies/lab/corpus/{product}/?trait=Daring").text
    assert client.get("/studies/lab/pairs/").text.count("not in the sample") == 6
    assert sum(row["reply_tokens"] for row in DATASETS["llm_calls"](study)) == 21 * 7


def test_an_echoed_key_reaches_no_row(study, server, monkeypatch):
    monkeypatch.setenv("TRIAD_LLM_KEY_LAB", key := "made-up-0123456789")
    server.answer = lambda prompt: Raw(400, key) if "A sled." in prompt else chat(key, reasoning=key)
    run = run_stage(study, "filter_situations", **server.params, key_variable="TRIAD_LLM_KEY_LAB", concurrency=1)
    assert server.requests[0].headers["Authorization"] == f"Bearer {key}"
    assert "[key]" in run.error and run.llm_calls.count() == 2
    assert key not in str([list(model._default_manager.values()) for model in apps.get_models()])


@pytest.mark.parametrize(
    ("stage", "params", "advice"),
    [
        ("filter_situations", {"key_variable": "SECRET_KEY"}, "starts with TRIAD_LLM_KEY"),
        ("filter_situations", {"endpoint": "http://me:word@127.0.0.1/v1"}, "can't hold a user"),
        ("filter_situations", {"traits": "Charm"}, "no trait “Charm”"),
        ("write_pairs", {}, "Filter situations"),
        ("draw_questions", {}, "no kept situation"),
        ("paraphrase", {}, "no contrast pairs"),
    ],
)
def test_what_cannot_work_is_refused_before_a_run_exists(study, server, stage, params, advice):
    with pytest.raises(TriadError, match=advice):
        run_stage(study, stage, **server.params | params)
    assert not Run.objects.exists()


def test_unparsed_is_neither_kept_nor_rejected_and_cut_thinking_is_invalid(cast, server, tmp_path, tiny_model, client):
    study = cast.study
    load_small_corpus(study, tmp_path)
    probed = run_tiny_chain(study, tiny_model(), "probe")["probe"]
    said = {
        "down": {"coherent": True, "shift": "toward_low"},
        "flat": {"coherent": True, "shift": "none"},
        "garbled": "Well, no.",
    }
    script = ["down", "garbled", "flat", "garbled", "flat", "flat", "cut", "flat"]
    scripts = {False: iter(script), True: iter(["down", "flat", "garbled", "flat"])}
    serial = count()
    for family in probed.families.order_by("candidate", "pk"):
        word = next(scripts[family.candidate.control])
        family.replies[0] |= {"text": f"<{word}> {next(serial)}", "cut_in_thinking": word == "cut"}
        family.save()
    server.answer = lambda prompt: said[re.search(r'^1\. "<(\w+)>', prompt, re.MULTILINE)[1]]

    run = finish(study, "llm_judge", **server.params)
    assert len(server.requests) == 11
    assert {name: run.summary[name] for name in run.summary if name != "headline"} == {
        "judged": 4,
        "selected": 1,
        "unparsed": 1,
        "families_unparsed": 3,
        "families_invalid": 1,
        "controls": 2,
        "controls_selected": 1,
        "controls_unparsed": 1,
    }
    labels = ["valid", "unparsed", "invalid", "invalid"]
    features = [row for row in DATASETS["features"](study) if row["judge_label"]]
    assert [row["judge_label"] for row in features] == [row["label"] for row in features] == labels
    assert [draft.system_label for draft in audit.drafts(run)] == labels and features[0]["orientation"] == -1
    client.force_login(cast.analyst)
    shown = client.get("/studies/lab/features/").text
    assert [shown.count(f">{word}</span>") for word in ("kept", "unparsed", "rejected")] == [1, 1, 2]

    assert finish(study, "judge").summary["families_invalid"] == 1
    assert [row["judge"]["finding"] for row in DATASETS["families"](study)].index("invalid") == script.index("cut")


def attempt_with(study, params):
    run = study.runs.create(stage="any", params={}, inputs={}, input_hashes=extractor_hash(study, params))
    return Attempt(Shard.objects.create(run=run, label="Replies", spec={}, weight=1), "cpu")


def test_the_extractor_gives_an_index_only_for_a_coherent_choice(cast, server):
    said = {
        "second": {"coherent": True, "choice": "b."},
        "loop": {"coherent": False, "choice": "A"},
        "both": {"coherent": True, "choice": None},
        "beyond": {"coherent": True, "choice": "C"},
        "garbled": "A",
    }
    server.answer = lambda prompt: said[json.loads(prompt.split("Its reply:\n")[1].splitlines()[0])]
    params = ExtractorParams(extractor_model="scripted", extractor_endpoint=server.url)
    cases = [("Go?", ["Yes", "No"], reply) for reply in ["", *said, "second"]]
    assert extract_choices(attempt_with(cast.study, params), params, cases) == [None, 1, None, None, None, None, 1]
    assert len(server.requests) == 5 and "A. Yes\nB. No" in server.requests[0].prompt
    assert Call.objects.exclude(problem="").count() == 2
    assert extractor_hash(cast.study, ExtractorParams()) == {}


def test_a_local_model_serves_a_role_without_passing_for_the_model_under_study(cast, tiny_model, engine):
    from pipeline.engine import Row, generate

    params = ExtractorParams(extractor_model=tiny_model(), extractor_max_tokens=6)
    attempt = attempt_with(cast.study, params)
    attempt.environment["model"] = "under study"
    assert extract_choices(attempt, params, [("Go?", ["Yes", "No"], "Yes.")]) == [None]  # its weights are random
    call = Call.objects.get()
    [reply] = generate(engine, [Row(prompt := engine.encode_question(call.prompt))], 6)
    assert (call.text, call.prompt_tokens, call.reply_tokens) == (reply.text, len(prompt), len(reply.tokens))
    assert call.problem and (attempt.environment["model"], attempt.environment["llm_model"]) == (
        "under study",
        tiny_model(),
    )


def test_declaring_these_stages_imports_neither_torch_nor_the_client():
    modules = "studies.llm.extraction, studies.llm.urls, studies.stages.llm_judge"
    code = f"import sys, django; django.setup(); import {modules}; print({{'torch', 'openai'}} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
