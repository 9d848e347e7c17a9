"""Phi from Neuronpedia's export of one SAE: JSON Lines, gzipped or not, with a record for each feature."""

import gzip
import json
import math
import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

import torch

from pipeline.errors import TriadError
from pipeline.sae.model import Sae
from pipeline.sae.published.checkpoint import Published

Units = Literal["unit_decoder", "raw"]
UNITS = {"unit_decoder": "for unit decoder directions", "raw": "in the checkpoint's own units"}


def with_exported_phi(published: Published, export: Path, units: Units) -> Sae:
    """A feature whose maximum is missing or zero gets no phi, and can't be steered."""
    sae = published.sae
    maxima, sources = [0.0] * len(sae.phi), set()
    for source, index, maximum in _records(export):
        if not 0 <= index < len(maxima):
            raise TriadError(f"{export} has feature {index:,}, and the SAE has {len(maxima):,}. Use this SAE's export.")
        maxima[index] = maximum
        sources.add(source)
    if not any(maxima):
        raise TriadError(
            f"{export} gives no feature a maxActApprox above zero, so steering would add nothing. Use the files under "
            "the export's features/ folder, or leave the export out to measure phi on the pairs."
        )
    source, *others = sorted(sources)
    # A source's id starts with the block in the site's name, which for an input site is one more than the layer.
    named, block = re.match(r"\d+", source), sae.layer + published.site.endswith("hook_resid_pre")
    if others or (named and int(named[0]) != block):
        raise TriadError(
            f"{export} describes {', '.join(sorted(sources))[:200]}, and the SAE reads {published.site}. "
            "Use the export of this one SAE."
        )
    phi = torch.tensor(maxima)
    if units == "unit_decoder":
        phi = (phi / sae.decoder.norm(dim=1)).nan_to_num(posinf=0)
    return replace(sae, phi=phi, phi_source=f"maximum in Neuronpedia's {source[:100]}, read as {UNITS[units]}")


def _records(export: Path) -> Iterator[tuple[str, int, float]]:
    folder = export / "features" if (export / "features").is_dir() else export
    files = [export] if export.is_file() else sorted([*folder.glob("*.jsonl"), *folder.glob("*.jsonl.gz")])
    if not files:
        raise TriadError(f"The worker finds no .jsonl or .jsonl.gz file at {export}. Check the export's path.")
    for file in files:
        try:
            with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8-sig") as lines:
                for record in map(json.loads, filter(str.strip, lines)):
                    maximum = float(record.get("maxActApprox") or 0)
                    yield str(record["layer"]), int(record["index"]), maximum if 0 < maximum < math.inf else 0.0
        except (AttributeError, EOFError, KeyError, OSError, TypeError, ValueError, zlib.error) as error:
            raise TriadError(
                f"{file} is not a Neuronpedia features file: each line must be a JSON object with layer, index and "
                "maxActApprox. Download it again."
            ) from error
