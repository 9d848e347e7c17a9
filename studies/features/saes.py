"""What the stages that train and load SAEs share."""

from collections.abc import Collection
from hashlib import sha256
from typing import TYPE_CHECKING

from studies.features.models import SaeFile
from workers.attempt import Attempt
from workers.stages import Json

if TYPE_CHECKING:
    from pipeline.sae import Sae


def store_sae(attempt: Attempt, sae: "Sae", quality: Json) -> SaeFile:
    """Writes the file, and returns the row for the shard's output."""
    content = sae.to_bytes()
    return SaeFile(
        run=attempt.run,
        layer=sae.layer,
        digest=sha256(content).hexdigest(),
        path=attempt.save_file(f"layer-{sae.layer}.safetensors", content),
        features=len(sae.phi),
        phi_source=sae.phi_source,
        quality=quality,
    )


def span_of(shares: Collection[float]) -> str:
    return " to ".join(dict.fromkeys(f"{share:.0%}" for share in (min(shares), max(shares))))
