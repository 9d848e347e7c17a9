import os
import sys

from django.core.management import execute_from_command_line

from pipeline.errors import TriadError


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "triadsite.settings")
    try:
        from triadsite import settings  # noqa: F401
    except TriadError as error:
        sys.exit(f"Triad can't start. {error}")
    except OSError as error:
        sys.exit(f"Triad can't start. TRIAD_HOME can't be used: {error}.")
    execute_from_command_line(["triadsite", *sys.argv[1:]])
