"""One embedded worker on SQLite, against two on a lab's servers, and against a restored backup."""

import json

import pytest

from studies.exports import DATASETS
from studies.imports.traits import STARTER
from tests.lab.site import STUDY, Site

pytestmark = pytest.mark.lab
VECTORS = f"{STUDY}exports/persona_vectors.safetensors"
CHAIN = {
    "extract_personas": {"personas": 160, "probes": 13, "max_new_tokens": 4, "layers": [1, 2], "other_layers": []},
    "persona_geometry": {"neighbours_per_dimension": 1},
}


def work(site, model):
    for kind, lines in (
        ("personas", [f"person {at * 7919:x}" for at in range(160)]),
        ("probes", [f"Why {at}?" for at in range(13)]),
    ):
        (path := site.folder / f"{kind}.csv").write_text("\n".join([kind[:-1], *lines]))
        assert site.json("load", kind, path, "--study", "lab")["added"]
    runs = [
        site.ended(site.start(stage, **params, **({"model": model} if stage == "extract_personas" else {})), 300)
        for stage, params in CHAIN.items()
    ]
    assert [run["state"] for run in runs] == ["done", "done"], runs
    return runs


def results(site):
    return site.fetch(VECTORS), site.fetch(f"{STUDY}exports/persona_sample.jsonl")


@pytest.fixture(scope="module")
def alone(tmp_path_factory, tiny_model):
    with Site(tmp_path_factory.mktemp("alone")).serving() as site:
        work(site, tiny_model())
        yield site


@pytest.mark.parametrize(("broker", "storage"), [("redis", "folder"), ("rabbitmq", "s3")])
def test_two_workers_give_the_very_results_of_one(request, tmp_path, alone, postgres, tiny_model, broker, storage):
    files = (
        request.getfixturevalue("minio").new_bucket() if storage == "s3" else {"TRIAD_FILES": str(tmp_path / "shared")}
    )
    site = Site(
        tmp_path, DATABASE_URL=postgres.new_database(), CELERY_BROKER_URL=request.getfixturevalue(broker).url, **files
    )
    with site.serving("--no-worker"), site.workers(2):
        extraction, _ = work(site, tiny_model())
        assert len(set(site.shards(extraction["id"], "worker"))) == 2
        assert results(site) == results(alone)
        assert [each["model"] for each in site.call(f"{STUDY}workers/")] == [tiny_model()] * 2
    assert not (tmp_path / "home/files").exists()


def test_a_backup_moves_a_site_to_postgresql_and_s3_and_back(tmp_path, alone, postgres, minio):
    assert alone.json("load", "situations", STARTER / "situations.csv", "--study", "lab")["added"]
    alone.call(f"{STUDY}reviews/facet_labelling/rounds/", {})
    assert alone.ended(alone.start("release", name="1.0"))["state"] == "done"

    def everything(site):
        rows = {name: [*map(json.loads, site.fetch(f"{STUDY}exports/{name}.jsonl").splitlines())] for name in DATASETS}
        return rows, site.fetch(VECTORS), site.call(f"{STUDY}releases/")

    expected, source = everything(alone), alone
    for name, variables in (("lab", {"DATABASE_URL": postgres.new_database(), **minio.new_bucket()}), ("laptop", {})):
        (folder := tmp_path / name).mkdir()
        copy = Site(folder, **variables)
        assert (
            source.json("backup", folder / "backup.zip")["files"]
            == copy.json("restore", folder / "backup.zip")["files"]
            > 10
        )
        copy.token = alone.token
        with copy.serving("--no-worker"):
            assert everything(copy) == expected
            assert copy.start("release", name=name) > max(run["id"] for run in alone.call(f"{STUDY}runs/")["results"])
        source = copy


def test_a_wrong_password_or_bucket_stops_the_start_and_is_named(tmp_path, postgres, redis, minio):
    from tests.lab.servers import PASSWORD

    bucket = minio.new_bucket()
    for name, variables in (
        ("DATABASE_URL", {"DATABASE_URL": postgres.url().replace(PASSWORD, "not-the-password")}),
        ("CELERY_BROKER_URL", {"CELERY_BROKER_URL": redis.url.replace(PASSWORD, "not-the-password")}),
        ("TRIAD_FILES", bucket | {"TRIAD_FILES": "s3://absent"}),
    ):
        ended = Site(tmp_path, **variables).run("worker")
        assert ended.returncode == 1 and name in ended.stderr, ended.stderr
        assert "Traceback" not in ended.stderr and "not-the-password" not in ended.stderr
