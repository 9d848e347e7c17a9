"""No container is started here. The file is validated, and its commands are run as plain processes."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest

from benchmarks.web import ROOT
from tests.lab.servers import program
from tests.processes import Home, eventually, free_port

pytestmark = pytest.mark.lab


def compose(**variables):
    command = [
        program("docker-compose"),
        "--file",
        ROOT / "docker/compose.yaml",
        "--env-file",
        os.devnull,
        "--profile",
        "*",
    ]
    environment = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run([*command, "config", "--format", "json"], env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    return json.loads(compose(POSTGRES_PASSWORD="one", REDIS_PASSWORD="other").stdout)["services"]


def test_it_has_no_default_password_no_root_and_no_open_port(services):
    for given in ("POSTGRES_PASSWORD", "REDIS_PASSWORD"):
        assert "Set it in docker/.env" in compose(**{given: "one"}).stderr
    assert [port["host_ip"] for each in services.values() for port in each.get("ports", [])] == ["127.0.0.1"]
    assert all("healthcheck" in each for each in services.values())
    stages = dict(
        re.findall(r"^FROM \S+ AS (\w+)\n(.*?)(?=^FROM|\Z)", (ROOT / "docker/Dockerfile").read_text(), re.M | re.S)
    )
    assert all("USER 10001" in stages[each["build"]["target"]] for each in services.values() if "build" in each)


def test_its_commands_start_together_on_an_empty_database_and_pass_their_health_checks(
    services, tmp_path, postgres, redis
):
    port = str(free_port())
    here = {
        "DATABASE_URL": postgres.new_database(),
        "CELERY_BROKER_URL": redis.url,
        "TRIAD_FILES": str(tmp_path / "files"),
    }

    def local(words):
        return [word.replace("8000", port).replace("0.0.0.0", "127.0.0.1") for word in words]

    with ExitStack() as stack:
        homes = {}
        for name in ("web", "cpu-worker", "model-worker"):
            (tmp_path / name).mkdir()  # as in containers, each has a home of its own
            homes[name] = Home(tmp_path / name, **services[name]["environment"] | here, TRIAD_LOG="json")
            homes[name].process, homes[name].printed = stack.enter_context(
                homes[name].started(*local(services[name]["command"]))
            )
        eventually(lambda: "Live workers: 2" in homes["web"].run("health").stdout, 120)
        for name, home in homes.items():
            _, first, *rest = local(services[name]["healthcheck"]["test"])
            check = [sys.executable, *(["-m", first] if first == "triadsite" else []), *rest]
            assert subprocess.run(check, env=home.environment).returncode == 0 and home.process.poll() is None
