"""Finds a checkpoint's files and reads them. Pickles are never opened, since loading one can run code."""

import json
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import BadZipFile

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from pipeline.errors import TriadError

WEIGHTS = (
    "sae_weights.safetensors",
    "checkpoints/final.safetensors",
    "params.safetensors",
    "params.npz",
    "sae.safetensors",
)
CONFIGS = ("cfg.json", "config.json", "hyperparams.json")


@dataclass(frozen=True)
class Files:
    name: str  # the source and the path: some formats say their site nowhere else
    commit: str  # empty for a local folder
    folder: Path
    weights: Path
    tensors: dict[str, Tensor]

    def config(self, file: str) -> dict[str, Any]:
        try:
            found = json.loads((self.folder / file).read_bytes())
        except (OSError, ValueError):
            found = None
        if not isinstance(found, dict):
            raise TriadError(f"{self.name} has no readable {file}. Put the published one beside the weights.")
        return found

    def unsupported(self, what: str) -> TriadError:
        return TriadError(f"{self.name} {what}, which Triad does not support. Choose another SAE, or train one.")


def open_files(source: str, path: str, revision: str) -> Files:
    local = Path(source).is_dir()
    root = Path(source).absolute() if local else _download(source, path, revision)
    folder, name = root / path, str(PurePosixPath(root.as_posix() if local else source, path))
    weights = next((folder / each for each in WEIGHTS if (folder / each).is_file()), None)
    if weights is None:
        raise TriadError(
            f"{name} holds no SAE weights. Check the path: it names the folder with one of {', '.join(WEIGHTS)}. "
            "Pickle files (.pt, .bin) are never read."
        )
    return Files(name, "" if local else root.name, folder, weights, _tensors(weights))


def _download(source: str, path: str, revision: str) -> Path:
    """One SAE's files, of a repository that may hold hundreds."""
    from huggingface_hub import errors, snapshot_download

    wanted = [str(PurePosixPath(path, name)) for name in (*WEIGHTS, *CONFIGS)]
    try:
        return Path(snapshot_download(source, revision=revision, allow_patterns=wanted))
    except errors.GatedRepoError as error:
        raise TriadError(
            f"“{source}” is gated. Accept its terms on huggingface.co, and set HF_TOKEN for the worker."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise TriadError(f"“{source}” has no revision “{revision}”. Check it, or use “main”.") from error
    except (errors.HfHubHTTPError, errors.HFValidationError, errors.LocalEntryNotFoundError) as error:
        raise TriadError(
            f"“{source}” is no folder on the worker, and could not be fetched from huggingface.co. Check the spelling "
            "(owner/name) and the worker's network, and set HF_TOKEN if it is private."
        ) from error


def _tensors(file: Path) -> dict[str, Tensor]:
    try:
        if file.suffix == ".npz":
            with np.load(file, allow_pickle=False) as arrays:
                return {name: torch.from_numpy(arrays[name]).float() for name in arrays}
        return {name: tensor.float() for name, tensor in safetensors.torch.load_file(file).items()}
    except (BadZipFile, EOFError, OSError, SafetensorError, TypeError, ValueError) as error:
        raise TriadError(
            f"{file} is damaged, or holds something other than arrays of numbers. Download it again."
        ) from error
