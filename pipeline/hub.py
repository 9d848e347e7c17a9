"""Pins a model name to one exact set of files."""

from pathlib import Path

from pipeline.digest import digest
from pipeline.errors import TriadError


def folder_revision(name: str) -> str | None:
    """A stamp that changes when a local model folder does, or None if `name` is no folder."""
    folder = Path(name)
    try:
        if not folder.is_dir():
            return None
        files = sorted((path.name, path.stat()) for path in folder.iterdir() if path.is_file())
    except OSError as error:
        raise TriadError(f"The folder {name} can't be read: {error.strerror}.") from error
    return "folder-" + digest([(file, stat.st_size, stat.st_mtime_ns) for file, stat in files])[:16]


def resolve_revision(name: str, revision: str = "main") -> str:
    """The commit that `revision` of a Hub model stands for, or the stamp of a local folder."""
    stamp = folder_revision(name)
    if stamp and revision.startswith("folder-") and revision != stamp:
        raise TriadError(f"The files in {name} have changed since the earlier stages ran. Run those again first.")
    return stamp or config_file(name, revision).parent.name


def config_file(name: str, revision: str) -> Path:
    """Of a model on the Hub."""
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json", revision=revision))
    except errors.GatedRepoError as error:
        raise TriadError(
            f"The model “{name}” is gated. Accept its terms on huggingface.co, and set HF_TOKEN for the worker."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise TriadError(f"The model “{name}” has no revision “{revision}”. Check it, or use “main”.") from error
    except (errors.HfHubHTTPError, errors.HFValidationError, errors.LocalEntryNotFoundError) as error:
        # The client reports a refusal, such as a mirror's 403, as a file that is missing from the local cache.
        answer = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if isinstance(error, errors.HFValidationError) or (
            answer is not None and answer.status_code in (401, 403, 404)
        ):
            raise TriadError(
                f"No model named “{name}” was found. Check the spelling (owner/name, as on huggingface.co), "
                "set HF_TOKEN if it is private, or give the path of a model folder on the worker."
            ) from error
        raise TriadError(
            f"The model “{name}” is not downloaded yet, and huggingface.co can't be reached. Connect the worker "
            "to the network and retry, or give the path of a model folder on the worker."
        ) from error
