"""The job machinery, on a stage that does what each test tells it to."""

from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.db import OperationalError
from django.utils import timezone
from pydantic import Field

from pipeline.errors import TriadError
from tests.jobs import drain
from workers import attempt as attempts
from workers import dispatch, execution, stages, sweeper, vitals
from workers.attempt import Attempt
from workers.current import current_runs
from workers.models import LogLine, Run, Shard, State
from workers.params import Params
from workers.runs import cancel_run, retry_run, start_chain, start_run
from workers.stages import Output, Part, Stage


class CountParams(Params):
    shards: int = Field(2, title="Shards", ge=1)
    sizes: list[int] = Field([1], title="Sizes", description="Separated by commas.")


class Count(Stage[CountParams]):
    name = title = description = makes = section = "count"
    params, order, results = CountParams, 0, "runs"

    def __init__(self):
        self.during, self.computed = lambda attempt: None, []

    def split(self, job):
        return [Part(f"part {number}", {"number": number}) for number in range(job.params.shards)]

    def compute(self, job, attempt):
        self.computed.append(attempt.spec["number"])
        attempt.save_file("result", b"bytes")
        self.during(attempt)
        return Output([LogLine(run=attempt.run, text="result")], {"number": attempt.spec["number"]})

    def conclude(self, job, summaries):
        return {"numbers": [summary["number"] for summary in summaries]}


@pytest.fixture
def stage(monkeypatch, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    monkeypatch.setitem(stages._stages, "count", stage := Count())
    return stage


@pytest.fixture
def run(cast, stage):
    return start_run(study=cast.study, stage="count", params={}, by=cast.admin)


def state(run):
    run.refresh_from_db()
    return run.state


def results(run):
    return run.log_lines.filter(text="result").count(), len(default_storage.listdir(f"runs/{run.pk}")[1])


def fall_silent():
    Shard.objects.update(beat_at=timezone.now() - timedelta(hours=1))
    sweeper.sweep()


def test_a_message_delivered_twice_is_worked_once(run, stage):
    for shard in [*run.shards.all()] * 2:
        execution.execute(shard.pk)
    assert (state(run), run.summary, stage.computed, results(run)) == (State.DONE, {"numbers": [0, 1]}, [0, 1], (2, 2))


def test_starting_it_again_joins_the_run_under_way(run, cast):
    assert start_run(study=cast.study, stage="count", params={"shards": "2"}, by=None, fresh=True) == run


def test_a_worker_that_wakes_after_its_shard_was_passed_on_commits_nothing(run, stage):
    def freeze(attempt):
        stage.during = lambda attempt: None
        fall_silent()
        drain()

    stage.during = freeze
    drain()
    assert (state(run), stage.computed, results(run)) == (State.DONE, [0, 0, 1], (2, 2))
    assert all(
        "attempt-1" not in name
        for name in default_storage.listdir(f"runs/{run.pk}")[1]
        if f"shard-{run.shards.first().pk}-" in name
    )


def test_a_shard_that_keeps_crashing_stops_at_the_cap_and_a_retry_keeps_finished_shards(run, stage, cast):
    stage.during = lambda attempt: 1 / (1 - attempt.spec["number"])
    drain()
    assert (state(run), stage.computed) == (State.FAILED, [0, 1, 1, 1])
    assert "ZeroDivisionError" in run.error and not current_runs(cast.study)
    stage.during = lambda attempt: None
    retry_run(run=run, by=cast.admin)
    drain()
    assert (state(run), stage.computed, results(run)) == (State.DONE, [0, 1, 1, 1, 1], (2, 2))


def test_a_shard_that_kills_every_worker_stops_at_the_cap(run):
    for _ in range(execution.MAX_FAILURES):
        assert execution.claim(run.shards.first().pk)
        fall_silent()
    assert state(run) == State.FAILED and "stopped answering" in run.error


def test_cancel_stops_a_running_shard_at_its_next_beat(run, stage, cast):
    def cancelled(attempt):
        cancel_run(run=run, by=cast.admin)
        attempt.beat()
        attempt.progress(0.5)
        pytest.fail("the shard went on")

    stage.during = cancelled
    drain()
    assert (state(run), stage.computed, results(run)) == (State.CANCELLED, [0], (0, 0))
    with pytest.raises(TriadError, match="already ended"):
        cancel_run(run=run, by=cast.admin)


def test_a_worker_that_shuts_down_hands_its_shard_back_at_no_cost(run, stage, monkeypatch):
    monkeypatch.setattr(attempts.shutting_down, "is_set", lambda: True)
    stage.during = lambda attempt: attempt.progress(0.5)
    execution.execute(run.shards.first().pk)
    assert list(run.shards.values_list("state", "failures")) == [(State.QUEUED, 0)] * 2


def test_lost_messages_are_sent_again_ever_more_rarely_and_never_count_as_failures(run, monkeypatch):
    sent, start = [], timezone.now()
    monkeypatch.setattr(
        dispatch.current_app, "send_task", lambda name, args, queue: sent.append(timezone.now() - start)
    )
    for second in range(0, 600, 5):
        monkeypatch.setattr(timezone, "now", lambda second=second: start + timedelta(seconds=second))
        sweeper.sweep()
    assert [each.seconds for each in sent[::2]] == [0, 35, 75, 155, 315]
    assert not run.shards.filter(failures__gt=0).exists()


def test_shards_that_ran_on_different_revisions_are_not_mixed(run, stage):
    stage.during = lambda attempt: attempt.environment.update(revision=f"r{attempt.spec['number']}")
    drain()
    assert (state(run), results(run)) == (State.FAILED, (1, 1)) and "r0" in run.error


def test_a_chain_goes_on_by_itself(cast, stage):
    start_chain(study=cast.study, steps=[("count", {"shards": 1}), ("count", {"shards": 3})], by=cast.admin)
    drain()
    assert [run.summary["numbers"] for run in Run.objects.order_by("pk")] == [[0], [0, 1, 2]]


def test_time_left_follows_the_pace_so_far(run):
    Attempt(execution.claim(run.shards.first().pk), "cpu", share=0.5).beat()
    run.shards.filter(state=State.RUNNING).update(seconds=10)
    run = Run.objects.get()
    assert (run.progress, run.seconds_left) == (0.25, 30)


def test_an_admin_starts_watches_cancels_and_retries_from_the_pages(client, cast, stage):
    client.force_login(cast.admin)
    refused = client.post("/studies/lab/stages/count/", {"shards": "0", "sizes": "1, x"})
    assert refused.context["form"].errors.keys() == {"shards", "sizes"} and not Run.objects.exists()
    page = client.post("/studies/lab/stages/count/", {"shards": "3", "sizes": "4; 5"}, follow=True)
    run = Run.objects.get()
    assert run.params == {"shards": 3, "sizes": [4, 5]} and "No worker is running" in page.text
    assert "Cancelled by lead" in client.post(f"{run.get_absolute_url()}cancel/", follow=True).text
    client.post(f"{run.get_absolute_url()}retry/")
    drain()
    assert "See the results" in client.get(run.get_absolute_url()).text


def test_rest_offers_the_same_declaration(client, cast, stage):
    from accounts.tokens import issue_token

    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(user=cast.admin, name='test')}"
    [declared] = [each for each in client.get("/api/v1/stages/").json() if each["name"] == "count"]
    assert declared["params"]["properties"]["shards"] == {
        "default": 2,
        "minimum": 1,
        "title": "Shards",
        "type": "integer",
    }
    url = "/api/v1/studies/lab/stages/count/runs/"
    assert "shards" in client.post(url, {"shards": 0}, "application/json").json()["detail"]
    started = client.post(url, {"shards": 1}, "application/json")
    drain()
    assert (started.status_code, client.get(f"/api/v1/studies/lab/runs/{started.json()['id']}/").json()["state"]) == (
        202,
        "done",
    )


def test_files_stay_when_a_commit_succeeds_but_its_answer_is_lost(run, stage, monkeypatch):
    def unanswered(attempt, output, commit=execution.commit):
        commit(attempt, output)
        raise OperationalError("the connection was closed")

    monkeypatch.setattr(execution, "commit", unanswered)
    drain()
    assert (state(run), stage.computed, results(run)) == (State.DONE, [0, 1], (2, 2))


def test_the_workers_page_shows_each_worker_but_not_another_studys_work(client, run, cast, monkeypatch):
    client.force_login(cast.admin)
    assert "2 of this study’s shards wait on the gpu queue" in client.get("/studies/lab/workers/").text
    monkeypatch.setitem(vitals.loaded, "model", "private/model")
    vitals.beat(["gpu"], "cuda:1")
    execution.claim(run.shards.first().pk)
    page = client.get("/studies/lab/workers/").text
    assert (
        all(each in page for each in (vitals.NAME, "cuda:1", "RAM", f"Run {run.pk}", "alive"))
        and "shards wait" not in page
    )
    client.force_login(cast.outsider)
    page = client.get("/studies/other/workers/").text
    assert "another study" in page and "private/model" not in page and "Run " not in page
