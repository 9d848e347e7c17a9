"""A loaded model with its tokenizer, its limits and its memory budget."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.devices import is_out_of_memory
from pipeline.engine.chat import chat_prompt
from pipeline.errors import TriadError
from pipeline.reasoning import CLOSE, OPEN, opens_thinking

T = TypeVar("T")


@dataclass(eq=False)
class Engine:
    model: Any
    tokenizer: Any
    name: str
    revision: str
    token_budget: int
    """Tokens in one pass. It halves whenever memory runs out."""
    packed: bool = False
    """Whether rows can share work. If not, they go through the model's own padded batches."""
    blocks: Sequence[nn.Module] = field(init=False)

    def __post_init__(self) -> None:
        self.config = self.model.config.get_text_config()
        self.device: torch.device = self.model.device
        self.width: int = self.config.hidden_size
        self.context: int = getattr(self.config, "max_position_embeddings", None) or sys.maxsize
        self.blocks = next(
            list(module)
            for module in self.model.get_decoder().modules()
            if isinstance(module, nn.ModuleList) and len(module) == self.config.num_hidden_layers
        )
        added = self.tokenizer.added_tokens_decoder.items()
        self._unspoken = {key for key, token in added if token.special and token.content not in (OPEN, CLOSE)}
        ends = self.model.generation_config.eos_token_id
        self.end_tokens: frozenset[int] = frozenset(
            token
            for token in [*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id]
            if token is not None
        )

    @property
    def provenance(self) -> dict[str, str]:
        dtype = str(self.model.dtype).removeprefix("torch.")
        return {"model": self.name, "revision": self.revision, "dtype": dtype, "device": self.device.type}

    @property
    def held_tokens(self) -> int:
        """How many tokens' keys, values or states may be kept between passes."""
        return 32 * self.token_budget

    def tensor(self, array: np.ndarray | Sequence[int]) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def encode(self, texts: Sequence[str], *, bare: bool = False) -> list[list[int]]:
        """Plain texts as tokens, with no BOS if `bare`. Text that spells a special token stays text."""
        options = {"split_special_tokens": True, "add_special_tokens": not bare}
        # A few at a time, because the tokenizer's own record of a text is many times the size of its ids.
        chunks = (list(texts[at : at + 256]) for at in range(0, len(texts), 256))
        return [tokens for chunk in chunks for tokens in self.tokenizer(chunk, **options)["input_ids"]]

    def encode_question(self, question: str, system: str = "") -> list[int]:
        return self.encode_chat([question], system)

    def encode_chat(self, turns: Sequence[str], system: str = "") -> list[int]:
        """Turns that begin and end with the user's, ready for the reply. With no chat template, the bare text."""
        if not self.tokenizer.chat_template:
            return self.encode([("\n\n".join([system, *turns]) + "\n").lstrip()])[0]
        text = chat_prompt(self.tokenizer, turns, system)
        return list(self.tokenizer(text, add_special_tokens=False)["input_ids"])  # the template holds its own BOS

    def decode(self, tokens: Sequence[int]) -> str:
        """Without special tokens, thinking tags aside. A null character, which databases refuse, is replaced."""
        shown = [token for token in tokens if token not in self._unspoken]
        text: str = self.tokenizer.decode(shown, clean_up_tokenization_spaces=False)
        return text.replace("\0", "\N{REPLACEMENT CHARACTER}")

    def ends_in_thinking(self, prompt: Sequence[int]) -> bool:
        return opens_thinking(self.decode(prompt[-8:]))

    def check_layers(self, layers: Iterable[int]) -> None:
        for layer in layers:
            if not 0 <= layer < len(self.blocks):
                raise TriadError(
                    f"Layer {layer} is out of range: {self.name} has {len(self.blocks)} layers. "
                    f"Choose layers from 0 to {len(self.blocks) - 1}."
                )

    def check_lengths(self, sequences: Sequence[Sequence[int]], new_tokens: int = 0) -> None:
        if not all(map(len, sequences)):
            raise TriadError("A text has no tokens. Remove it, or fill it in.")
        longest = max(map(len, sequences), default=0) + new_tokens
        if longest > self.context:
            raise TriadError(
                f"A text needs {longest:,} tokens, and {self.name} holds {self.context:,}. "
                "Shorten it, ask for shorter replies, or choose a model with a longer context."
            )

    def shrinking(self, work: Callable[[], T]) -> T:
        """Calls `work`, and again with half the token budget each time that it runs out of memory."""
        while True:
            try:
                return work()
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            # Outside the handler, so that the failed pass's tensors are free.
            if self.token_budget == 1:
                raise TriadError(
                    f"{self.name} ran out of memory on {self.device} even with one text at a time. "
                    "Use shorter texts, bfloat16, a smaller model or a larger device."
                )
            self.token_budget //= 2
