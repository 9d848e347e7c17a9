import io
import json
import os
import subprocess
import sys
from hashlib import sha256
from pathlib import Path
from threading import Thread
from zipfile import ZipFile

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import IntegrityError, connection
from django.utils import timezone
from safetensors import safe_open

from accounts.models import Membership, Role
from annotation.models import Vote
from annotation.rounds import set_closed
from studies.corpus.models import ContrastPair
from studies.exports import DATASETS
from studies.imports.models import Batch
from studies.personas.models import PersonaPath
from studies.personas.planning import path_vectors
from studies.releases import archive
from studies.releases.models import Release
from studies.releases.public import public_name
from tests.annotation.reviewing import Tab, start, vote_all
from tests.jobs import drain, finish, load_text, run_stage
from tests.studies.exports.taking import body, client_of, example, fill, run_example
from workers.current import standings
from workers.models import Run
from workers.runs import start_run

API, PAGES = "/api/v1/studies/lab/releases/", "/studies/lab/releases/"
AWKWARD = 'A "lab": <script>好😀</script> | [x](y)\n# z\\'
OPEN_ALL = """
import json
described, found = mlcroissant.Dataset("lab-1.0.0/croissant.json"), {}
for name in (each.id for each in described.metadata.record_sets):
    frames = [pd.read_parquet(f"lab-1.0.0/data/{name}.parquet"), pd.read_csv(f"lab-1.0.0/data/{name}.csv")]
    frames += [pd.read_json(f"lab-1.0.0/data/{name}.jsonl", lines=True), load_dataset("lab-1.0.0", name, split="train")]
    found[name] = sorted({len(frame) for frame in [*frames, list(described.records(name))]})
issues = described.metadata.ctx.issues
score = next(iter(described.records("situation")))["situation/score"]
print(json.dumps([found, [*issues.errors, *issues.warnings], len(pairs), len(votes), len(features), score]))
"""


def files_of(release):
    with release.open() as file, ZipFile(file) as zipped:
        return {name.partition("/")[2]: zipped.read(name) for name in zipped.namelist()}


def rows_of(files, name):
    return [json.loads(line) for line in files[f"data/{name}.jsonl"].splitlines()]


def credit(study, **fields):
    fields = {"file_name": "hub.jsonl", "sha256": "0" * 64, "published_at": timezone.now()} | fields
    return Batch.objects.create(study=study, kind="personas", added=3, **fields)


def test_a_full_release_is_whole_private_and_opens_in_other_tools(cast, tmp_path, tiny_model, monkeypatch):
    round = fill(cast, tmp_path, tiny_model())
    credit(cast.study, credit="PersonaHub, by Tencent AI Lab", licence="CC BY-NC-SA 4.0")
    ContrastPair.objects.filter(pk=ContrastPair.objects.first().pk).update(source=f"model {tiny_model()}")
    judged = Run.objects.get(stage="judge")
    judged.environment |= {"llm_endpoint": "http://gpu7.lab.test/v1", "llm_model": "writer"}
    judged.save()
    Run.objects.filter(pk=judged.pk).update(created_by=cast.admin)
    finish(cast.study, "release", name="1.0.0", description=AWKWARD, creator=AWKWARD, licence="CC-BY-4.0")
    release = Release.objects.get()
    files = files_of(release)

    manifest = json.loads(files["manifest.json"])
    assert manifest == release.manifest
    listed = {each["path"]: (each["sha256"], each["bytes"]) for each in manifest["files"]}
    assert listed == {
        path: (sha256(content).hexdigest(), len(content))
        for path, content in files.items()
        if path not in ("manifest.json", "SHA256SUMS")
    }
    for secret in ("rater", "talked about", "gpu7", str(tiny_model()), str(tmp_path), os.environ["TRIAD_HOME"]):
        assert not [path for path, content in files.items() if secret.encode() in content], secret
    used = {each["stage"]: each["environment"] for each in manifest["runs"]}
    assert (used["judge"]["llm_model"], used["probe"]["model"]) == ("writer", Path(tiny_model()).name)

    counts, card = {each["name"]: each for each in manifest["datasets"]}, files["README.md"].decode()
    pairs = list(DATASETS["pairs"](cast.study))
    by_people = sum(row["label_source"] == "majority" for row in pairs)
    assert by_people and counts["pairs"]["label_source"] == {"model": len(pairs) - by_people, "majority": by_people}
    assert f"majority: {by_people}" in card and "| PersonaHub, by Tencent AI Lab | CC BY-NC-SA 4.0 |" in card
    assert "<script>" not in card.split("---\n", 2)[2] and "\n# z" not in card
    assert json.loads(files["croissant.json"])["license"] == ["CC-BY-4.0", "CC BY-NC-SA 4.0"]
    assert json.loads(files[f"agreement/round-{round.pk}.json"])["figures"]
    assert [(each["open"], each["decided"], each["reviewers"]) for each in manifest["rounds"]] == [(True, 2, 3)]

    with release.open() as file, ZipFile(file) as zipped:
        zipped.extractall(tmp_path)
    monkeypatch.chdir(tmp_path / "lab-1.0.0/vectors")
    path = PersonaPath.objects.filter(method="geodesic").last()
    found = run_example("exporting.md", 2, name=f"{path.start}:{path.end}:geodesic", point=1)
    assert (found["vector"].tolist(), found["layer"]) == (path_vectors(path.run)[path.row, 1].tolist(), path.layer)
    assert len(safe_open(tmp_path / "lab-1.0.0/vectors/vectors.safetensors", "np").keys()) == 4
    for line in files["SHA256SUMS"].decode().splitlines():
        checksum, path = line.split("  ")
        assert sha256(files[path]).hexdigest() == checksum
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "CROISSANT_CACHE": str(tmp_path)}
    command = [sys.executable, "-c", example("releases.md", 0) + OPEN_ALL]
    opened = subprocess.run(command, cwd=tmp_path, env=offline, capture_output=True, text=True)
    assert opened.returncode == 0 and "not standard" not in opened.stderr, opened.stderr
    found, issues, *sizes, score = json.loads(opened.stdout)
    assert found == {name: [each["rows"]] for name, each in counts.items()} and not issues
    assert sizes == [counts[name]["rows"] for name in ("pairs", "votes", "features")]
    assert score["situation/score/value"] == rows_of(files, "situation")[0]["score"]["value"]

    page = client_of(cast.analyst).get(f"{PAGES}1.0.0/").text
    assert "CC BY-NC-SA 4.0" in page and release.sha256 in page and "<script>好" not in page


@pytest.mark.django_db(transaction=True)
def test_votes_cast_while_it_is_frozen_neither_wait_nor_get_in(cast, monkeypatch):
    round = start(cast, drafts=200)
    vote_all(cast.reviewers, round, "Warmth", "Warmth")
    tab, add = Tab(cast.reviewers[2], round), archive.Archive.add

    def vote():
        tab.vote("Warmth")
        connection.close()

    def add_after_a_vote(*arguments):
        (other := Thread(target=vote)).start()
        other.join(10)
        assert not other.is_alive()
        add(*arguments)

    monkeypatch.setattr(archive.Archive, "add", add_after_a_vote)
    files = files_of(finish(cast.study, "release", name="1").release)
    assert Vote.objects.count() == 2 + len(files) and round.items.first().status == "decided"
    assert len(rows_of(files, "votes")) == 2 and {row["status"] for row in rows_of(files, "review_items")} == {"open"}
    assert json.loads(files["manifest.json"])["rounds"][0]["reviewers"] == 2


def test_a_release_never_changes_and_its_name_is_used_once(cast):
    round, admin = start(cast), client_of(cast.admin)
    queued = [
        start_run(study=cast.study, stage="release", params={"name": "v1", "creator": by}, by=None) for by in "AB"
    ]
    drain()
    assert [Run.objects.get(pk=run.pk).state for run in queued] == ["done", "failed"]
    release, before = Release.objects.get(), body(admin.get(f"{API}download/v1/"))
    assert (sha256(before).hexdigest(), len(before)) == (release.sha256, release.size)

    vote_all(cast.reviewers, round, "Warmth")
    for name in ("v1", "V1"):
        again = admin.post(API, {"name": name, "creator": "A"}, "application/json")
        assert again.status_code == 400 and "Choose another name" in again.json()["detail"]
    assert admin.post(API, {"name": "v2"}, "application/json").status_code == 202
    drain()
    assert body(admin.get(f"{PAGES}download/v1/")) == before
    assert "data/votes.csv" in files_of(Release.objects.get(name="v2")).keys() - files_of(release).keys()
    assert not any(each.stale for each in standings(cast.study))
    assert {getattr(admin, method)(f"{API}{release.pk}/").status_code for method in ("put", "patch", "delete")} == {405}
    for change in (release.save, release.delete):
        with pytest.raises(IntegrityError):
            change()

    default_storage.delete(release.path)
    assert "restore a backup" in admin.get(f"{PAGES}download/v1/", follow=True).text


def test_only_admins_freeze_and_reviewers_of_an_open_round_cannot_read(cast):
    round, admin, analyst = start(cast), client_of(cast.admin), client_of(cast.analyst)
    assert analyst.post(PAGES, {"name": "1"}).status_code == 403
    assert analyst.post(API, {"name": "1"}, "application/json").status_code == 403
    assert "Still open" in admin.get(PAGES).text
    run = admin.post(PAGES, {"name": "1"}).url.split("/")[-2]
    drain()
    assert analyst.get(f"{PAGES}?run={run}").url == f"{PAGES}1/"
    assert "Choose another name" in admin.post(PAGES, {"name": "1"}).text
    [listed] = analyst.get(f"{API}?name=1").json()["results"]
    assert analyst.get(f"{API}{listed['id']}/").json()["manifest"]["name"] == "1"
    assert client_of(cast.outsider).get("/api/v1/studies/other/releases/download/1/").status_code == 404

    Tab(cast.reviewers[0], round)
    Membership.objects.filter(user=cast.reviewers[0]).update(role=Role.ADMIN)
    promoted = client_of(cast.reviewers[0])
    paths = [f"{API}{listed['id']}/", f"{API}download/1/", f"{PAGES}1/", f"{PAGES}download/1/"]
    assert {promoted.get(path).status_code for path in paths} == {403}
    set_closed(round=round, closed=True, by=cast.admin)
    assert {promoted.get(path).status_code for path in paths} == {200}


@pytest.mark.parametrize(
    "params",
    [{}, {"name": "../x"}, {"name": "a b"}, {"name": ".."}, {"name": "x" * 61}, {"name": "1", "leave_out": ["x"]}],
)
def test_bad_parameters_start_nothing(cast, params):
    assert client_of(cast.admin).post(API, params, "application/json").status_code == 400
    assert not Run.objects.exists()


def test_a_release_that_fails_leaves_nothing_and_its_name_free(cast):
    assert "nothing to release" in run_stage(cast.study, "release", name="1").error
    assert "nothing to release" in client_of(cast.admin).get(PAGES).text
    Tab(cast.reviewers[0], start(cast)).vote("Warmth")
    files = files_of(finish(cast.study, "release", name="1", leave_out=["votes"]).release)
    assert "data/review_items.csv" in files and "data/votes.csv" not in files


@pytest.mark.parametrize(
    ("own", "imported", "field"),
    [("CC BY 4.0", "cc-by-4.0", "cc-by-4.0"), ("MIT", "", "other"), ("MIT", "CC0", "other"), ("", "", "unknown")],
)
def test_the_card_claims_one_licence_only_if_it_covers_the_imports(cast, own, imported, field):
    start(cast)
    credit(cast.study, licence=imported)
    credit(cast.study, licence="Of an import that never finished", published_at=None)
    card = files_of(finish(cast.study, "release", name="1", licence=own).release)["README.md"].decode()
    assert f'\nlicense: "{field}"\n' in card


@pytest.mark.parametrize(
    ("name", "public"),
    [
        ("owner/model", "owner/model"),
        ("llama3:8b", "llama3:8b"),
        ("/home/someone/llama/", "llama"),
        ("~/llama", "llama"),
        ("../llama", "llama"),
        ("someone/models/llama", "llama"),
        ("C:\\Users\\some one\\llama", "llama"),
    ],
)
def test_a_folder_goes_by_its_last_part(name, public):
    assert public_name(name) == public


def test_the_command_freezes_and_fetches(cast, tmp_path, monkeypatch):
    start(cast)
    monkeypatch.setattr("workers.management.commands.run.unattended", lambda run: drain())
    with pytest.raises(CommandError, match="a folder that exists"):
        call_command("release", "1.0", study="lab", out=tmp_path / "no" / "1.zip")
    call_command("release", "1.0", "--licence=MIT", "--json", study="lab", stdout=(said := io.StringIO()))
    with pytest.raises(CommandError, match="already a release"):
        call_command("release", "1.0", "--licence=MIT", study="lab")
    with pytest.raises(CommandError, match=r"Releases: 1\.0"):
        call_command("release", "2.0", study="lab", fetch=True)
    call_command("release", "1.0", study="lab", fetch=True, out=tmp_path / "1.zip")
    found = json.loads(said.getvalue())
    assert (found["sha256"], found["manifest"]["licence"]) == (
        sha256((tmp_path / "1.zip").read_bytes()).hexdigest(),
        "MIT",
    )


def test_imported_votes_keep_their_source_and_credit_but_not_their_raters_names(cast, tmp_path):
    load_text(cast.study, "situations", "id,situation,trait,facet\na,A party.,Extraversion,Warmth", tmp_path)
    lines = ["item,rater,label,source", *(f"a,outsider{number},Activity,A pilot" for number in range(3))]
    assert not load_text(
        cast.study, "votes", "\n".join(lines), tmp_path, credit="The pilot lab", licence="CC0"
    ).problems
    files = files_of(finish(cast.study, "release", name="1").release)
    assert {(row["imported_from"], row["label_source"]) for row in rows_of(files, "votes")} == {("A pilot", "imported")}
    assert [row["label_source"] for name in ("situations", "review_items") for row in rows_of(files, name)] == [
        "imported"
    ] * 2
    card = files["README.md"].decode()
    assert "| imported from A pilot |" in card and "| The pilot lab | CC0 |" in card
    assert not any(b"outsider" in content for content in files.values())


def test_loaded_arrays_are_named_by_their_checksum_and_not_by_their_folder(cast, tmp_path):
    np.save(path := tmp_path / "vectors.npy", np.random.default_rng(0).normal(size=(30, 4)))
    finish(cast.study, "load_vectors", vectors=str(path))
    files = files_of(finish(cast.study, "release", name="1").release)
    [run] = json.loads(files["manifest.json"])["runs"]
    assert (run["params"]["vectors"], run["input_hashes"]) == (
        path.name,
        {"vectors": sha256(path.read_bytes()).hexdigest()},
    )
    assert b"a model that was not named" in files["README.md"]
