"""The folder that holds all of Triad's state."""

import secrets
from pathlib import Path

from filelock import FileLock


def open_home(location: Path) -> Path:
    home = location.expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def stored_secret(path: Path, length: int) -> str:
    """The secret in a file that only its owner can read, made on first use."""
    with FileLock(path.parent / "secrets.lock"):
        if not path.exists() or not path.stat().st_size:
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(length))
        return path.read_text().strip()
