"""The files that runs make, in whatever storage is configured."""

from typing import IO

from django.core.files.storage import default_storage

from pipeline.errors import TriadError


def open_file(path: str) -> IO[bytes]:
    try:
        return default_storage.open(path)
    except FileNotFoundError as error:
        raise TriadError(
            f"The file {path} is missing. Give the server and every worker the same TRIAD_FILES, or restore a backup."
        ) from error
