"""The real settings, with one more stage."""

from triadsite.settings import *  # noqa: F403
from triadsite.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "tests.lab.gated.Config"]
