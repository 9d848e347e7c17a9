import pytest
import torch

from pipeline.engine import Row, Steer, generate
from studies.vectors import feature_vectors, geodesic_paths
from tests.api.filled import Api
from tests.jobs import load_persona_material, load_small_corpus, run_tiny_chain, run_tiny_persona_chain
from workers import errands
from workers.models import Errand, Shard, State
from workers.runs import start_run
from workers.tasks import execute_shard


@pytest.fixture
def api(cast, tmp_path, tiny_model):
    load_small_corpus(cast.study, tmp_path)
    run_tiny_chain(cast.study, tiny_model())
    return Api(cast.admin)


def tried(api, **trial):
    key = api.send("playground/", {"text": "Well?", "max_new_tokens": 8} | trial, 201)["id"]
    errands.serve_errands("cpu")
    return api.read(f"playground/{key}/")


def said(engine, *steers):
    row = Row(
        engine.encode_question("Well?"), [Steer(layer, torch.tensor(vector), alpha) for layer, vector, alpha in steers]
    )
    return generate(engine, [row], 8)[0].text


def test_several_features_steer_as_their_exported_vectors_do(api, cast, engine):
    exported = feature_vectors(cast.study)
    chosen = list(zip(list(exported.about)[::3], (2, -1.5), strict=True))
    output = tried(
        api, features=[{"feature": exported.about[name]["feature"], "alpha": alpha} for name, alpha in chosen]
    )["output"]
    steers = [(exported.about[name]["layer"], exported.tensors[name], alpha) for name, alpha in chosen]
    assert said(engine) == output["plain"]["text"] != output["steered"]["text"] == said(engine, *steers)


def test_the_end_of_a_path_steers_as_that_persona_does(cast, tmp_path, tiny_model, engine):
    load_persona_material(cast.study, tmp_path)
    run_tiny_persona_chain(cast.study, tiny_model(), "plan_paths")
    name, about = next(iter((paths := geodesic_paths(cast.study)).about.items()))
    output = tried(Api(cast.admin), path={"start": about["start"], "end": about["end"], "share": 1, "alpha": 3})[
        "output"
    ]
    assert output["steered"]["text"] == said(engine, (about["layer"], paths.tensors[name][-1], 3)) != said(engine)


def test_a_feature_fires_on_pasted_text_as_it_did_in_retrieval(api):
    feature = api.rows("features/")[0]
    pairs = api.rows("pairs/", trait=feature["trait"])
    texts = [f"{each['clause']} {each['high']}" for each in pairs]
    traces = [
        tried(api, kind="firing", text=text, features=[{"feature": feature["id"]}])["output"]["traces"][0]
        for text in texts
    ]
    assert ["".join(token for token, _ in each["tokens"]) for each in traces] == texts
    assert sum(any(value for _, value in each["tokens"]) for each in traces) == feature["high"]


def test_replies_grow_token_by_token_and_a_newer_trial_stops_them(api, monkeypatch):
    trial, seen, show = {"features": [{"feature": api.rows("features/")[0]["id"]}]}, [], errands.Serving.show

    def watched(serving, output):
        show(serving, output)
        seen.append(Errand.objects.get(pk=serving.errand.pk).output["plain"]["text"])
        if len(seen) == 4:
            api.send("playground/", trial | {"text": "Again?"}, 201)

    monkeypatch.setattr(errands, "SHOW_SECONDS", -1)
    monkeypatch.setattr(errands.Serving, "show", watched)
    assert tried(api, **trial)["state"] == State.CANCELLED
    assert len(seen) == 4 and len(seen[0]) < len(seen[-1])


def test_a_long_run_delays_it_by_one_shard(api, cast, monkeypatch):
    from celery import current_app

    run, done_before = start_run(study=cast.study, stage="probe", params={"top": 1, "max_new_tokens": 2}, by=None), []
    spec = {"study": cast.study, "kind": "count", "spec": {}, "by": cast.admin}
    monkeypatch.setitem(
        errands.KINDS, "count", lambda _: done_before.append(run.shards.filter(state=State.DONE).count()) or {}
    )
    monkeypatch.setattr(
        "workers.attempt.Attempt.log", lambda *_: Errand.objects.exists() or errands.send_errand(**spec)
    )
    current_app.conf.update(triad_device="cpu", triad_queues=["gpu"])
    execute_shard(Shard.objects.filter(run=run).first().pk)
    assert done_before == [1] and run.shards.filter(state=State.DONE).count() == 2


def test_what_cannot_work_is_refused_and_a_dead_workers_trial_fails(api, cast):
    feature = [{"feature": api.rows("features/")[0]["id"]}]
    for trial, problem in (
        ({}, "Choose some features"),
        ({"features": [{"feature": 10**9}]}, "not among"),
        ({"features": feature * 9}, "at most 8"),
        ({"path": {"start": 0, "end": 1}}, "no persona paths"),
    ):
        assert problem in str(api.send("playground/", {"text": "Hi"} | trial, 400))
    assert "holds 1,024" in tried(api, text="x" * 2000, features=feature)["error"]
    key = api.send("playground/", {"text": "Hi", "features": feature}, 201)["id"]
    assert Api(cast.member("second", "admin")).get(f"/api/v1/studies/lab/playground/{key}/").status_code == 404
    Errand.objects.filter(pk=key).update(state=State.RUNNING, worker="gone")
    errands.sweep_errands()
    assert api.read(f"playground/{key}/")["error"] == errands.STOPPED
