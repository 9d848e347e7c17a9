import json

import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command
from safetensors import safe_open

from studies import resources
from studies.exports import DATASETS
from studies.features.models import Candidate
from studies.stage_params import DEMO_MODEL
from tests.jobs import TINY_CHAIN, finish, load_small_corpus, run_tiny_chain
from tests.studies.exports.taking import body, client_of, example

ROUTE = "/api/v1/studies/lab/exports/vectors.safetensors"


def test_a_vector_is_the_one_that_triad_steers_with_turned_toward_the_high_pole(cast, tmp_path, tiny_model):
    load_small_corpus(cast.study, tmp_path)
    verdicts = run_tiny_chain(cast.study, tiny_model())["judge"].verdicts.filter(candidate__control=False)
    for verdict, orientation in zip(verdicts, (1, -1, 1, -1), strict=True):
        verdicts.filter(pk=verdict.pk).update(orientation=orientation)
    client = client_of(cast.analyst)
    (tmp_path / "file").write_bytes(body(client.get(ROUTE)))
    file = safe_open(tmp_path / "file", "pt")
    about = json.loads(file.metadata()["vectors"])
    assert set(file.keys()) == set(about) and len(about) == 4
    assert (file.metadata()["model"], file.metadata()["dtype"]) == (str(tiny_model()), "float32")
    for name, each in about.items():
        candidate = Candidate.objects.get(pk=each["feature"])
        own = resources.sae(candidate.sae).steering_vector(candidate.index)
        assert file.get_tensor(name).equal(own * candidate.verdicts.get().orientation)
        assert (each["norm"], each["label_source"], each["status"]) == (
            pytest.approx(own.norm()),
            "model",
            "provisional",
        )

    default_storage.delete(candidate.sae.path)
    assert "restore a backup" in client.get(ROUTE).json()["detail"]


def test_ten_lines_of_transformers_give_triads_greedy_replies(cast, tmp_path, monkeypatch):
    load_small_corpus(cast.study, tmp_path)
    finish(
        cast.study, "train_sae", **TINY_CHAIN["train_sae"] | {"model": DEMO_MODEL, "layers": [4], "dtype": "float32"}
    )
    finish(cast.study, "retrieve", **TINY_CHAIN["retrieve"], traits=["Extraversion"])
    finish(cast.study, "probe", top=1, controls=0, alphas=[-1, 0, 1], max_new_tokens=12)
    monkeypatch.chdir(tmp_path)
    call_command("export", "vectors", study="lab", out=tmp_path / "vectors.safetensors")
    family = next(iter(DATASETS["families"](cast.study)))
    code = example("exporting.md", 1)
    assert len([line for line in code.splitlines() if line]) <= 10
    assert len(set(family["replies"])) == 3
    for alpha, reply in list(zip(family["alphas"], family["replies"], strict=True))[::2]:
        chat = [{"role": "user", "content": family["question"]}]
        names = {"name": f"Extraversion:4:{family['index']}", "alpha": alpha, "chat": chat}
        exec(code.replace("max_new_tokens=48", "max_new_tokens=12"), names)
        assert names["reply"] == reply
