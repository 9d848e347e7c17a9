"""The real settings in a throwaway home. The database is a file, so that threads and processes can share it."""

import atexit
import gc
import os
import shutil
import tempfile

gc.set_threshold(50_000)  # as the command does
os.environ["TRIAD_HOME"] = _home = tempfile.mkdtemp(prefix="triad-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
# Tests never touch the database, the broker or the files of a lab whose settings are in the environment.
os.environ["DATABASE_URL"] = os.environ.get("TRIAD_TEST_DATABASE_URL", "")
os.environ |= dict.fromkeys(("CELERY_BROKER_URL", "TRIAD_FILES", "TRIAD_URL"), "")

from triadsite.settings import *  # noqa: E402, F403
from triadsite.settings import DATABASES  # noqa: E402

if not os.environ["DATABASE_URL"]:
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/triad.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
