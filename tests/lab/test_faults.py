"""Each run ends as an undisturbed one does, or fails with its cause and then resumes from its finished shards."""

import hashlib
import signal
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import numpy as np
import psutil
import pytest
from celery import Celery

from tests.lab.site import STUDY, Site
from tests.processes import eventually
from workers.dispatch import TASK

pytestmark = pytest.mark.lab
VALUES = [np.random.default_rng(number).random(200_000 if number == 2 else 10, dtype=np.float32) for number in range(4)]
UNDISTURBED = {"sha256": hashlib.sha256(np.concatenate(VALUES)).hexdigest()}


@contextmanager
def _site(folders, postgres, broker):
    site = Site(folders.mktemp("site"), DATABASE_URL=postgres.new_database(), CELERY_BROKER_URL=broker.url)
    site.broker = broker
    with site.serving("--no-worker"):
        yield site


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres, redis):
    with _site(tmp_path_factory, postgres, redis) as served:
        yield served


@pytest.fixture(scope="module")
def rabbit_site(tmp_path_factory, postgres, rabbitmq):
    with _site(tmp_path_factory, postgres, rabbitmq) as served:
        yield served


class Gate(type(Path())):
    def set(self, *names):
        for name in names:
            (self / name).touch()

    def open(self):
        for file in [*self.glob("hold-*"), *self.glob("crash-*")]:
            file.unlink()

    def reached(self, number, attempt=1):
        eventually((self / f"began-{number}-{attempt}").exists)


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


def assert_undisturbed(site, run):
    ended = site.ended(run)
    assert (ended["state"], ended["summary"]) == ("done", UNDISTURBED), ended["error"]
    named = {path for (path,) in site.query("select path from studies_storedarray where run_id = %s", run)}
    files = site.folder / "home/files"
    eventually(lambda: {str(each.relative_to(files)) for each in files.glob(f"runs/{run}/*")} == named)
    assert len(named) == 4


def test_a_worker_is_killed_in_mid_shard_and_another_joins(site, gate):
    gate.set("hold-1-1")
    with site.workers() as (first,):
        run = site.start("gated", gate=str(gate))
        gate.reached(1)
        first.kill()
    with site.workers():
        assert_undisturbed(site, run)
    assert site.shards(run) == [(1, 0), (2, 1), (1, 0), (1, 0)]


def test_a_frozen_worker_wakes_after_its_shard_was_reassigned(site, gate):
    gate.set("hold-1-1", "deaf")
    with site.workers() as (first,):
        run = site.start("gated", gate=str(gate))
        gate.reached(1)
        first.send_signal(signal.SIGSTOP)
        try:
            with site.workers():
                assert_undisturbed(site, run)
        finally:
            first.send_signal(signal.SIGCONT)
        gate.open()  # it goes on, writes its file and tries to commit
        assert_undisturbed(site, site.start("gated", gate=str(gate) + "/."))  # which it has done once it takes this
        assert_undisturbed(site, run)
    assert site.shards(run)[1] == (2, 1)


def test_a_worker_that_freezes_inside_a_transaction_does_not_hold_the_run_up(site, gate):
    gate.set("freeze-in-commit")
    with site.workers() as (first,):
        run = site.start("gated", gate=str(gate))
        eventually(lambda: psutil.Process(first.pid).status() == psutil.STATUS_STOPPED)
        try:
            with site.workers():
                assert site.ended(run)["summary"] == UNDISTURBED
        finally:
            first.send_signal(signal.SIGCONT)
        assert_undisturbed(site, run)


@pytest.mark.parametrize("which", ["site", "rabbit_site"])
def test_messages_are_delivered_twice_to_two_workers(request, which, gate):
    site = request.getfixturevalue(which)
    gate.set("hold-0", "hold-1")
    with site.workers(2), Celery(broker=site.broker.url, set_as_current=False) as sender:
        run = site.start("gated", gate=str(gate))
        for (key,) in site.shards(run, "id") * 2:
            sender.send_task(TASK, [key], queue="cpu")
        gate.reached(0), gate.reached(1)
        gate.open()
        assert_undisturbed(site, run)
    assert site.shards(run) == [(1, 0)] * 4 and len(set(site.shards(run, "worker"))) == 2


@pytest.mark.parametrize("which", ["site", "rabbit_site"])
def test_the_broker_restarts_with_its_queue_lost(request, which, gate):
    site = request.getfixturevalue(which)
    gate.set("hold-1")
    with site.workers() as (worker,):
        first = site.start("gated", gate=str(gate))
        gate.reached(1)
        time.sleep(3)  # longer than this RabbitMQ waits for a busy worker
        site.broker.stop()
        gate.open()
        assert_undisturbed(site, first)
        second = site.start("gated", gate=str(gate) + "/.")  # while there is no broker to tell
        site.broker.start()
        assert_undisturbed(site, second)
        assert worker.poll() is None
    assert site.shards(first) == site.shards(second) == [(1, 0)] * 4


def test_the_database_crashes_for_longer_than_a_worker_may_be_silent(site, postgres, gate):
    gate.set("hold-0", "hold-1")
    with site.workers(2):
        run = site.start("gated", gate=str(gate))
        gate.reached(0), gate.reached(1)
        postgres.stop()
        (gate / "hold-0").unlink()  # one finishes during the outage, and the other after it
        with pytest.raises(HTTPError, match="503"):
            urlopen(f"{site.url}/health/")
        time.sleep(6)
        postgres.start()
        assert urlopen(f"{site.url}/health/").status == 200
        time.sleep(3)
        gate.open()
        assert_undisturbed(site, run)
    assert site.shards(run) == [(1, 0)] * 4


@pytest.mark.parametrize(
    ("limit", "cause", "attempts"),
    [(psutil.RLIMIT_AS, "ran out of memory", 3), (psutil.RLIMIT_FSIZE, "ran out of disk space", 1)],
    ids=["memory", "disk"],
)
def test_a_worker_runs_out_and_the_run_resumes_once_there_is_room(site, gate, limit, cause, attempts):
    with site.workers() as (worker,):
        process = psutil.Process(worker.pid)
        usual = process.rlimit(limit)
        process.rlimit(limit, (process.memory_info().vms + 2**30 if limit == psutil.RLIMIT_AS else 200_000, usual[1]))
        failed = site.ended(run := site.start("gated", gate=str(gate)))
        assert failed["state"] == "failed" and cause in failed["error"]
        process.rlimit(limit, usual)
        site.call(f"{STUDY}runs/{run}/retry/", {})
        assert_undisturbed(site, run)
    assert [attempt for attempt, _ in site.shards(run)] == [1, 1, attempts + 1, 1]


def test_a_shard_that_always_fails_stops_at_the_cap(site, gate):
    gate.set("crash-3")
    with site.workers():
        failed = site.ended(run := site.start("gated", gate=str(gate)))
    assert "failed 3 times" in failed["error"] and "a fault in the stage" in failed["error"]
    assert site.shards(run) == [(1, 0), (1, 0), (1, 0), (3, 3)]


def test_ctrl_c_on_serve_leaves_no_process_and_the_next_start_carries_on(tmp_path, postgres, gate):
    site = Site(tmp_path, DATABASE_URL=postgres.new_database())
    gate.set("hold-1")
    with site.serving():
        run = site.start("gated", gate=str(gate))
        gate.reached(1)
        family = psutil.Process(site.server.pid).children(recursive=True)
        site.server.send_signal(signal.SIGINT)
        assert site.server.wait(30) == 0 and "Traceback" not in site.printed()
        assert family and not any(each.is_running() for each in family)
    gate.open()
    with site.serving():
        assert_undisturbed(site, run)
    assert site.shards(run) == [(1, 0), (2, 0), (1, 0), (1, 0)]
