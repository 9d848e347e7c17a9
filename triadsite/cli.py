import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "triadsite.settings")
    try:
        from triadsite import settings  # noqa: F401
    except (OSError, ValueError) as error:
        sys.exit(f"Triad can't start: {error}. Check TRIAD_HOME and the other settings in the environment.")
    execute_from_command_line(["triadsite", *sys.argv[1:]])
