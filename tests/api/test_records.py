"""Reads a filled study. A list that is added is covered without a change here, once `fill` gives it rows."""

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from jsonschema import Draft202012Validator

from accounts.models import Role
from annotation.rounds import set_closed
from annotation.tasks import FACET_LABELLING
from studies.exports import DATASETS
from studies.reviews import open_review
from tests.api.filled import LAB, Api, addresses, fill, member, paged_lists, schema, vote
from tests.jobs import finish, load_text
from workers.models import Run, State

pytestmark = pytest.mark.django_db


@pytest.fixture(scope="module")
def lab(django_db_setup, django_db_blocker, tmp_path_factory, tiny_model):
    """Filled once. Each test's changes are rolled back, and so is this at the end."""
    with django_db_blocker.unblock(), pytest.MonkeyPatch.context() as patch, transaction.atomic():
        patch.setattr("workers.execution.BEAT_SECONDS", 3600)
        filled = fill(tmp_path_factory.mktemp("lab"), tiny_model())
        filled.api = Api(filled.admin)
        (
            Api(filled.admin),
            filled.admin.memberships.create(study=filled.outsider.memberships.get().study, role="analyst"),
        )
        filled.lists = {
            path: max(
                (path.format(**each) for each in addresses(filled.api, path, 20)),
                key=lambda url: len(filled.api.read(url, page_size=20)["results"]),
            )
            for path in paged_lists()
        }
        yield filled
        transaction.set_rollback(True)


def queries(api, url, **query):
    with CaptureQueriesContext(connection) as made:
        api.read(url, **query)
    return len(made)


def conforms(path, body):
    declared = schema()["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    Draft202012Validator(declared | {"components": schema()["components"]}).validate(body)


def test_no_lists_query_count_grows_with_its_page(lab):
    assert len(lab.lists) >= 35
    for url in lab.lists.values():
        assert len(lab.api.read(url, page_size=2)["results"]) == 2, f"{url} needs rows: add some in `fill`"
        assert queries(lab.api, url, page_size=1000) == queries(lab.api, url, page_size=1), url


def test_no_lists_query_count_grows_with_the_study(lab, tmp_path):
    def add(number):
        rows = "".join(f"Extraversion,Warmth,Scene {number}-{at}.,I go.,I stay.\n" for at in range(5))
        assert load_text(lab.study, "pairs", "trait,facet,clause,high,low\n" + rows, tmp_path).added
        finish(lab.study, "sample_pairs", per_trait=18, seed=number)
        set_closed(round=lab.study.rounds.last(), closed=True, by=lab.admin)
        round = open_review(study=lab.study, task=FACET_LABELLING, values={"carry_votes": False}, by=lab.admin)
        for at in range(3):
            vote(round, member(lab.study, f"more-{number}-{at}", Role.REVIEWER), 0)
        return {url: queries(lab.api, url) for url in [*lab.lists.values(), LAB, LAB + "llm-roles/"]}

    assert add(1) == add(2)


def test_pages_hold_each_record_once_and_match_the_schema_and_the_single_read(lab):
    for path, url in lab.lists.items():
        whole = lab.api.rows(url, page_size=1000)
        assert lab.api.rows(url, page_size=max(1, len(whole) // 3)) == whole, url
        assert len({row["id"] for row in whole}) == len(whole), url
        conforms(path, lab.api.read(url, page_size=20))
        for single in (each for each in schema()["paths"] if each in (path + "{key}/", path + "{number}/")):
            conforms(single, one := lab.api.read(f"{url}{whole[-1]['id']}/"))
            assert whole[-1].items() <= one.items(), url


def test_each_filter_keeps_just_the_records_with_that_value(lab):
    tried = 0
    for path, url in lab.lists.items():
        names = [each["name"] for each in schema()["paths"][path]["get"]["parameters"] if each["in"] == "query"]
        quickly = {"page_size": 1000}
        whole = lab.api.rows(url, **quickly)
        for name in names:
            value = whole[-1].get(name)
            # `run` chooses among runs, and the items' filters are the page's, which have tests of their own.
            if isinstance(value, str | int | float) and name != "run" and not path.endswith("}/items/"):
                wanted = [row for row in whole if row[name] == value]
                assert lab.api.rows(url, **quickly, **{name: value}) == wanted, (url, name)
                tried += 1
    assert tried > 80


def test_analysts_see_no_reviewers_name_and_others_see_nothing(lab):
    analyst, reviewer, outsider = Api(lab.analyst), Api(lab.reviewers[0]), Api(lab.outsider)
    for url in (each for each in lab.lists.values() if each.startswith(LAB)):
        one = f"{url}{lab.api.read(url)['results'][0]['id']}/"
        for each in (url, one):
            assert (reviewer.get(each).status_code, outsider.get(each).status_code) == (403, 404), each
            response = analyst.get(each)
            assert response.status_code == (
                403 if url.endswith(("/people/", "/invitations/", "/history/", "/imports/", "/batches/")) else 200
            )
            assert "rater0" not in response.text, each
        assert outsider.get(one.replace("/lab/", "/other/")).status_code == 404, one
        elsewhere = outsider.get(url.replace("/lab/", "/other/"))
        assert url.endswith("/people/") or not elsewhere.json().get("results"), url
    first = lab.reviewers[0]
    assert lab.api.rows("votes/")[0]["reviewer_name"] == first.username
    assert analyst.rows("votes/")[0]["reviewer_name"] == f"reviewer-{first.pk}"


def test_lists_say_what_the_exports_say(lab):
    for reviewer in lab.reviewers[1:3]:
        vote(lab.facets, reviewer, 0)
    for name, same in {
        "pairs": ("trait", "facet", "high", "status", "label_source", "expert_facet", "in_sample"),
        "questions": ("trait", "status"),
        "features": ("trait", "sae", "layer", "index", "status", "label", "label_source", "families"),
        "families": ("feature", "status", "alphas"),
        "profiles": ("feature", "status", "peak"),
        "manifold/triplets": ("status", "sample", "labels", "anchor", "positive", "negative"),
        "manifold/dialogues": ("status", "sample", "start", "end", "method", "point", "replies"),
    }.items():
        listed, exported = lab.api.rows(f"{name}/"), list(DATASETS[name.removeprefix("manifold/")](lab.study))
        assert sorted(str([row[key] for key in same]) for row in listed) == sorted(
            str([row[key] for key in same]) for row in exported
        ), name
    assert {"audited", "rejected"} & {row["status"] for row in lab.api.rows("suggestions/")}


def test_results_carry_their_status_and_turn_stale(lab, tmp_path):
    def statuses():
        tables = [each for name in ("situation", "behaviour") for each in lab.api.read(f"{name}/")["tables"]]
        rows = lab.api.read("situation-responses/", trait="Extraversion")["results"] + lab.api.rows("features/")
        steps = [each for each in lab.api.read("")["stages"] if each["stage"] == "situation"]
        return {each["status"] for each in [*tables, *rows, *steps, *lab.api.read("selection/")["features"]]}

    assert statuses() == {"provisional"}
    assert lab.api.send("runs/stale/", expect=204) is None
    load_text(lab.study, "questions", "trait,question\nExtraversion,Coming along?", tmp_path)
    assert statuses() == {"stale"}
    assert lab.api.send("runs/stale/", expect=202)["stage"] == "probe"


def test_paging_keeps_to_one_run_when_another_becomes_current(lab):
    before = {name: lab.api.rows(f"{name}/") for name in ("features", "families")}
    pages = {name: lab.api.read(f"{name}/", page_size=1) for name in before}
    newer = finish(lab.study, "retrieve", **lab.runs["retrieve"].params | {"min_rate": 0.06})
    assert {row["run"] for row in lab.api.rows("features/")} == {newer.pk}
    for name, page in pages.items():
        assert [row["id"] for row in lab.api.rows(page["next"].replace("page_size=1", "page_size=1000"))] == [
            row["id"] for row in before[name][1:]
        ]
        assert lab.api.read(f"{name}/{before[name][0]['id']}/")["status"] == "stale"
    assert lab.api.send(f"runs/{lab.runs['retrieve'].pk}/choose/")["current"]
    assert lab.api.rows("features/") == before["features"]


def test_the_corpus_is_not_read_again_until_it_changes(lab, monkeypatch):
    names = ("", "features/", "families/", "profiles/", "situation-responses/", "manifold/triplets/")
    first = [lab.api.read(name) for name in names]
    monkeypatch.setattr("studies.corpus.contents.in_use", None)
    assert [lab.api.read(name) for name in names] == first


def test_an_unfinished_runs_rows_are_not_shown(lab):
    run, [row, *_] = lab.runs["paraphrase"], lab.api.rows("paraphrases/")
    Run.objects.filter(pk=run.pk).update(state=State.FAILED)
    assert lab.api.rows("paraphrases/") == []
    for path in (f"paraphrases/?run={run.pk}", f"paraphrases/{row['id']}/"):
        assert lab.api.get(LAB + path).status_code == 404
    assert len(lab.api.rows("llm-calls/", run=run.pk)) == lab.api.read("llm-calls/usage/", run=run.pk)["calls"] > 0


def test_the_lists_own_parameters(lab):
    def ids(path, **query):
        return {row["id"] for row in lab.api.rows(path, **query)}

    features = lab.api.rows("features/")
    assert ids("features/", probed=True) == {row["id"] for row in features if row["families"]} != set()
    assert ids("features/", probed=False) == {row["id"] for row in features if not row["families"]}
    assert ids("features/", label="valid") == {row["id"] for row in features if row["label"] == "valid"} != set()
    suggested = {row["situation"] for row in lab.api.rows("suggestions/", trait="Neuroticism")}
    assert ids("situations/", trait="Neuroticism") == suggested != set()
    assert ids("pairs/", run=lab.runs["sample_pairs"].pk) == {r["id"] for r in lab.api.rows("pairs/") if r["in_sample"]}
    assert (ids("llm-calls/", parsed=True), ids("llm-calls/", parsed=False)) == (ids("llm-calls/"), set())
