import os
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from accounts.membership import ensure_study
from accounts.models import Membership, Role, User

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"db", "transactional_db", "live_server"} & set(item.fixturenames) or item.get_closest_marker("django_db"):
            item.add_marker("database")


@pytest.fixture(autouse=True)
def no_heartbeat_thread(monkeypatch):
    """It would wait on the test's own open transaction. The tests that start real workers have real beats."""
    monkeypatch.setattr("workers.execution.BEAT_SECONDS", 3600)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """kind -> the folder of a tiny random model."""
    from tests.tiny import save_tiny

    return cache(lambda kind="llama": save_tiny(tmp_path_factory.mktemp(kind), kind))


@pytest.fixture
def engine(tiny_model):
    from pipeline.engine import load_engine

    return load_engine(tiny_model(), device="cpu")


@pytest.fixture
def outside_data():
    if not os.environ.get("TRIAD_TEST_DATA"):
        pytest.skip("TRIAD_TEST_DATA is not set")
    return Path(os.environ["TRIAD_TEST_DATA"])


@pytest.fixture
def cast(db):
    """A study with one of each role, five reviewers, and the admin of another study."""
    study, other = ensure_study(slug="lab"), ensure_study(slug="other")

    def member(name, role, of=study):
        user = User.objects.create_user(name, password="a long password")
        Membership.objects.create(study=of, user=user, role=role)
        return user

    return SimpleNamespace(
        study=study,
        other=other,
        admin=member("lead", Role.ADMIN),
        analyst=member("analyst", Role.ANALYST),
        reviewers=[member(f"rater{number}", Role.REVIEWER) for number in range(5)],
        outsider=member("outsider", Role.ADMIN, other),
        member=member,
    )
