import gc
import os
import sys

from django.core.management import execute_from_command_line

from pipeline.errors import TriadError


def main() -> None:
    # At the usual 700, Python spends a fifth of a start-up or a large page looking for cycles among new objects.
    gc.set_threshold(50_000)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "triadsite.settings")
    try:
        from triadsite import settings  # noqa: F401
    except TriadError as error:
        sys.exit(f"Triad can't start. {error}")
    except OSError as error:
        sys.exit(f"Triad can't start. TRIAD_HOME can't be used: {error}.")
    execute_from_command_line(["triadsite", *sys.argv[1:]])
