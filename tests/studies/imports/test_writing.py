"""An import is hidden until it is whole, holds nobody up, and leaves nothing behind when it dies."""

import threading

import pytest
from django.db import connection
from django.utils import timezone

from pipeline.errors import TriadError
from studies.corpus.contents import in_use
from studies.corpus.models import Facet, Situation, Suggestion
from studies.imports import writing
from studies.imports.models import Batch
from tests.annotation.reviewing import Tab, start
from tests.jobs import load_text

SITUATIONS = "situation,trait,facet\n" + "".join(f"Scene {at}.,Openness,Ideas\n" for at in range(30))


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr("studies.imports.entries.CHUNK", 10)


def visible(study):
    counts = [in_use(model, study).count() for model in (Situation, Suggestion)]
    return [*counts, study.traits.count(), Facet.objects.count(), study.batches.exclude(published_at=None).count()]


def when_half_written(action):
    done = []

    def progress(share):
        if not done and Suggestion._base_manager.exists():
            done.append(True)
            action()

    return progress


def die():
    raise KeyboardInterrupt


def test_nothing_shows_until_the_last_step(cast, tmp_path):
    seen = []
    load_text(cast.study, "situations", SITUATIONS, tmp_path, progress=lambda share: seen.append(visible(cast.study)))
    assert len(seen) > 6 and all(each == [0] * 5 for each in seen)
    assert visible(cast.study) == [30, 30, 1, 6, 1]
    assert [each.situation.text for each in in_use(Suggestion, cast.study)] == [f"Scene {at}." for at in range(30)]


@pytest.mark.parametrize("killed", [False, True])
def test_a_crash_leaves_nothing_visible_and_a_repeat_succeeds(cast, tmp_path, killed):
    load_text(cast.study, "situations", "situation\nThe old one.", tmp_path)
    with pytest.raises(KeyboardInterrupt):
        load_text(cast.study, "situations", SITUATIONS, tmp_path, replace=True, progress=when_half_written(die))
    if killed:  # with no chance to say that it gave up
        Batch.objects.filter(published_at=None).update(beat_at=timezone.now() - writing.SILENCE)
    assert visible(cast.study) == [1, 0, 0, 0, 1] and Situation._base_manager.count() == 31
    outcome = load_text(cast.study, "situations", SITUATIONS, tmp_path, replace=True)
    assert (outcome.added, outcome.retired, visible(cast.study)) == (30, 1, [30, 30, 1, 6, 2])
    assert (Situation._base_manager.count(), Batch.objects.count()) == (31, 2)


def test_an_import_that_froze_and_was_overtaken_writes_no_more(cast, tmp_path):
    def overtake():
        Batch.objects.update(beat_at=timezone.now() - writing.SILENCE)
        load_text(cast.study, "probes", "probe\nWhy?", tmp_path)

    with pytest.raises(TriadError, match="another took its turn"):
        load_text(cast.study, "situations", SITUATIONS, tmp_path, progress=when_half_written(overtake))
    assert not Suggestion._base_manager.exists() and not Situation._base_manager.exists()


def in_a_thread(work):
    def run():
        try:
            work()
        finally:
            connection.close()

    (thread := threading.Thread(target=run)).start()
    return thread


@pytest.mark.django_db(transaction=True)
def test_a_reviewer_votes_in_the_middle_of_an_import_and_a_second_import_waits_its_turn(cast, tmp_path):
    round, waiting, second, threads = start(cast), threading.Event(), [], []
    tab = Tab(cast.reviewers[0], round)
    (folder := tmp_path / "second").mkdir()

    def repeat():
        checked = lambda share: share >= 0.5 and waiting.set()  # noqa: E731
        second.append(load_text(cast.study, "situations", SITUATIONS + "One more.,,", folder, progress=checked))

    def meanwhile():
        in_a_thread(lambda: tab.vote("Warmth")).join(10)
        assert round.assignments.get().blind_label == "Warmth"
        threads.append(in_a_thread(repeat))
        assert waiting.wait(10)

    assert load_text(cast.study, "situations", SITUATIONS, tmp_path, progress=when_half_written(meanwhile)).added == 30
    threads[0].join(20)
    assert (second[0].added, second[0].skipped, visible(cast.study)) == (1, 30, [31, 30, 1, 6, 2])
