"""Reads published SAE checkpoints into the one internal form. Nothing outside this package knows their formats."""

from collections.abc import Callable

from pipeline.errors import TriadError
from pipeline.sae.published import gemma_scope, llama_scope, saelens, sparsify
from pipeline.sae.published.checkpoint import Published, Settings
from pipeline.sae.published.files import Files, open_files

__all__ = ["Published", "Settings", "load_published"]


def _reader(files: Files) -> Callable[[Files, Settings], Published]:
    """Goes by tensor names, since several formats share each file name."""
    names = files.tensors.keys()
    if {"encoder.weight", "decoder.weight"} <= names:
        return llama_scope.read_r1_distill if "log_jumprelu_threshold" in names else llama_scope.read_base
    if {"encoder.weight", "W_dec"} <= names:
        return sparsify.read
    if files.weights.suffix == ".npz" and names & {"W_enc", "w_enc"}:
        return gemma_scope.read_first
    if "w_enc" in names:
        return gemma_scope.read_second
    if "W_enc" in names:
        return saelens.read
    raise TriadError(
        f"The tensors of {files.name} ({', '.join(sorted(names))[:200]}) fit no format that Triad reads. Use a "
        "checkpoint of Llama Scope, Llama-Scope-R1-Distill, SAELens, Gemma Scope or sparsify."
    )


def load_published(source: str, path: str, settings: Settings, revision: str = "main") -> Published:
    """The SAE in the folder `path` of `source`, a Hub repository or a local folder. It has no phi yet."""
    files = open_files(source, path, revision)
    try:
        return _reader(files)(files, settings)
    except KeyError as error:
        raise TriadError(
            f"{files.name} lacks “{error.args[0]}”, which its format needs. Use the files as they were published."
        ) from error
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError, ZeroDivisionError) as error:
        raise TriadError(
            f"The tensors and settings of {files.name} don't fit together: {str(error).rstrip('.')}. "
            "Use the files as they were published."
        ) from error
