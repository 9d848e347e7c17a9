"""The commands as real processes, with a real broker and worker."""

import json
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from studies.imports.traits import STARTER
from tests.processes import Home, eventually


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path, TRIAD_SILENCE_SECONDS="4")


def query(home, sql):
    with closing(sqlite3.connect(home.folder / "home/triad.sqlite3")) as database:
        return database.execute(sql).fetchall()


def test_the_web_process_never_imports_torch(home):
    code = (
        "import sys, django; django.setup(); import triadsite.urls, triadsite.management.commands.demo;"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], env=home.environment).returncode == 0


def test_bad_input_gets_one_message_and_no_traceback(home):
    for arguments, message in (
        (("run", "retrieve", "--study", "nowhere"), "no study “nowhere”"),
        (("load", "pairs", home.folder / "absent.csv", "--study", "new"), "can't be read"),
        (("load", "pairs", STARTER / "pairs.csv", "--study", "two words"), "can't name a study"),
        (("worker", "--queues", "tpu"), "no queue"),
    ):
        ended = home.run(*arguments)
        assert ended.returncode == 1 and message in ended.stderr and "Traceback" not in ended.stderr
    assert stat.S_IMODE((home.folder / "home/secret-key").stat().st_mode) == 0o600


def test_a_run_survives_a_killed_worker_and_a_stopped_command(home, tiny_model):
    for kind in ("situations", "pairs"):
        assert home.json("load", kind, STARTER / f"{kind}.csv", "--study", "lab")["added"]
    run = [
        "run",
        "train_sae",
        "--study",
        "lab",
        "--set",
        f"model={tiny_model()}",
        "layers=1",
        "max_tokens=2000",
        "steps=3000",
        "features=32",
    ]

    def training():
        return query(home, "select attempt, failures from workers_shard where state = 'running' and progress > 0.3")

    with home.started("worker") as (worker, _):
        eventually(lambda: query(home, "select 1 from workers_worker"))
        with home.started(*run):
            eventually(training)
            worker.kill()
    eventually(lambda: not query(home, "select 1 from workers_worker where beat_at > datetime('now', '-3 seconds')"))
    with home.started(*run):  # nobody is alive now, so it starts a worker of its own
        eventually(lambda: training() == [(2, 1)])
    assert query(home, "select state, failures from workers_shard") == [("queued", 1)]
    assert len(query(home, "select 1 from workers_worker")) == 1  # the killed one's row: the other left cleanly

    ended = home.json(*run)
    assert (ended["id"], ended["state"]) == (1, "done")
    assert len(list((home.folder / "home/files/runs/1").iterdir())) == 1
    first = json.loads(home.run("export", "pairs", "--study", "lab").stdout.splitlines()[0])
    assert (first["source"], first["status"]) == ("model-written", "provisional")
