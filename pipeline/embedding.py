"""Sentence embeddings."""

from collections.abc import Sequence

import numpy as np
from sentence_transformers import SentenceTransformer

from pipeline.devices import choose_device
from pipeline.errors import TriadError
from pipeline.hub import resolve_revision
from pipeline.linear import speed_up_linears


class Embedder:
    def __init__(self, name: str, revision: str = "main", device: str = "auto") -> None:
        revision = resolve_revision(name, revision)
        try:
            self.model = SentenceTransformer(
                name, revision=revision, device=str(choose_device(device)), model_kwargs={"use_safetensors": True}
            )
        except (OSError, ValueError) as error:
            raise TriadError(
                f"“{name}” could not be loaded: {str(error).splitlines()[0]} "
                "Give a sentence-transformers model with safetensors weights."
            ) from error
        speed_up_linears(self.model)
        self.provenance = {"embedder": name, "embedder_revision": revision}

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors, [texts, width]. Equal texts are embedded once, so they get exactly equal vectors."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = self.model.encode(list(rows), normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, dtype=np.float64)[[rows[text] for text in texts]]

    def pieces(self, text: str) -> tuple[list[str], int]:
        """The text's tokens, and the number of words that they make up."""
        encoded = self.model.tokenizer(text, add_special_tokens=False, verbose=False)
        return encoded.tokens(), len(set(encoded.word_ids()))
