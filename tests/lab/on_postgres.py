"""Runs the tests that use the database on a throwaway PostgreSQL server. Further arguments go to pytest."""

import os
import subprocess
import sys

from tests.lab.servers import Postgres

with Postgres() as server:
    environment = os.environ | {"TRIAD_TEST_DATABASE_URL": server.url(), "PGOPTIONS": "-c synchronous_commit=off"}
    command = [sys.executable, "-m", "pytest", "-m", "database and not lab", *sys.argv[1:]]
    sys.exit(subprocess.run(command, env=environment).returncode)
