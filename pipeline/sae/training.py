"""Trains a small TopK SAE, for a model that has no published one.

On a few thousand tokens, a plain SAE spends its features on single words. So the first features have a second job:
by themselves, they must rebuild how a text differs from its twin, the other pole of its pair. Training never sees
which twin is the high pole, nor the trait, so retrieval's test on the same pairs stays valid.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.engine import Captured, Engine, capture
from pipeline.engine.tree import shared_length
from pipeline.errors import TriadError
from pipeline.progress import Progress, part, silent
from pipeline.sae.model import Sae

CHUNK = 4096
SINK_NORM = 10
"""A token this many times the median norm is an attention sink. It would swamp the loss, phi and the variance."""


@dataclass(frozen=True)
class TrainingConfig:
    features: int = 512
    k: int = 16
    steps: int = 2000
    twin_share: float = 0.125  # of the features; 0 trains a plain SAE
    twin_weight: float = 2.0
    batch_size: int = 256
    learning_rate: float = 2e-3
    held_out: float = 0.1
    max_tokens: int = 200_000
    seed: int = 0


@dataclass(frozen=True)
class SaeQuality:
    explained_variance: float  # on held-out text
    l0: float  # mean active features per held-out token
    dead_features: int  # never active on the training text
    training_tokens: int
    held_out_tokens: int


@dataclass(frozen=True)
class Tokens:
    states: Tensor  # [tokens, width]
    differences: Tensor  # [texts + 1, width]: a text's mean state minus its twin's, past their shared start
    texts: Tensor  # [tokens]: a row of `differences`; shared tokens have row 0, which is zero

    def to(self, device: torch.device) -> "Tokens":
        return Tokens(self.states.to(device), self.differences.to(device), self.texts.to(device))


def train_saes(
    engine: Engine,
    pairs: Sequence[tuple[str, str]],
    layers: Sequence[int],
    config: TrainingConfig,
    progress: Progress = silent,
) -> list[tuple[Sae, SaeQuality]]:
    """One SAE per layer. The two texts of a pair are held out together."""
    if len(pairs) < 2:
        raise TriadError("Training needs at least two contrast pairs, since some text is held out. Load more pairs.")
    taken, tokens = [], 0
    for index in np.random.default_rng(config.seed).permutation(len(pairs)):
        taken.append(sorted(engine.encode(pairs[index])))  # sorted, so that not even the order tells the pole
        tokens += sum(map(len, taken[-1]))
        if tokens >= config.max_tokens and len(taken) > 1:
            break
    cut = max(1, round(config.held_out * len(taken)))
    held_out = _tokens(engine, taken[:cut], layers, part(progress, 0, 0.03))
    training = _tokens(engine, taken[cut:], layers, part(progress, 0.03, 0.3))
    results = []
    for number, layer in enumerate(layers):
        shares = (0.3 + 0.7 * step / len(layers) for step in (number, number + 1))
        sae = fit(layer, training[layer].to(engine.device), config, part(progress, *shares))
        results.append((sae, _quality(sae, held_out[layer].states.to(engine.device), len(training[layer].states))))
    return results


def _tokens(
    engine: Engine, pairs: Sequence[Sequence[list[int]]], layers: Sequence[int], progress: Progress
) -> dict[int, Tokens]:
    sequences = [text for pair in pairs for text in pair]
    shared = [shared_length(*pair) for pair in pairs]
    # For each layer, part 3i is the shared start of pair i, and parts 3i + 1 and 3i + 2 are its two endings.
    parts: dict[int, dict[int, Tensor]] = {layer: {} for layer in layers}

    def collect(batch: Captured) -> None:
        for row, path in zip(batch.rows, batch.paths, strict=True):
            pair, twin = divmod(row, 2)
            start, ending = path[: shared[pair]], path[shared[pair] : len(sequences[row])]
            for number, nodes in ((3 * pair, start), (3 * pair + 1 + twin, ending)):
                for layer, hidden in batch.hidden.items():
                    parts[layer][number] = hidden[nodes[batch.content[nodes]]].float().cpu()

    list(capture(engine, sequences, layers, collect, progress))
    return {layer: _join([part for _, part in sorted(parts.pop(layer).items())]) for layer in layers}


def _join(parts: list[Tensor]) -> Tokens:
    limit = SINK_NORM * torch.cat([each.norm(dim=1) for each in parts]).median()
    parts = [each[each.norm(dim=1) < limit] for each in parts]
    means = torch.stack([each.mean(0) for each in parts])
    difference = (means[1::3] - means[2::3]).nan_to_num()  # an ending may be empty
    differences = torch.cat([torch.zeros_like(means[:1]), torch.stack([difference, -difference], 1).flatten(0, 1)])
    rows = [2 * (number // 3) + number % 3 if number % 3 else 0 for number in range(len(parts))]
    texts = torch.tensor(rows).repeat_interleave(torch.tensor([len(each) for each in parts]))
    return Tokens(torch.cat(parts), differences, texts)


def fit(layer: int, tokens: Tokens, config: TrainingConfig, progress: Progress = silent) -> Sae:
    """Minimises the squared error of a TopK autoencoder with unit decoder rows, plus that of the twin features."""
    activations = tokens.states
    if config.k > config.features or len(activations) < 2:
        raise TriadError("An SAE needs k to be at most its number of features, and text to train on.")
    generator = torch.Generator().manual_seed(config.seed)
    mean = activations.mean(0)
    scale = 1 / (activations - mean).norm(dim=1).median()
    inputs, differences = (activations - mean) * scale, tokens.differences * scale
    twins = round(config.twin_share * config.features)

    def draw(source: Tensor, count: int) -> Tensor:
        return torch.randint(len(source), (count,), generator=generator).to(source.device)

    # Directions that start at data points all get picked early on, so few features die.
    start = inputs[draw(inputs, config.features)] + inputs[draw(inputs, config.features)] / 2
    start[:twins] = differences[1:][draw(differences[1:], twins)] + start[:twins] / 100
    start = nn.functional.normalize(start, dim=1)
    decoder, encoder = nn.Parameter(start.clone()), nn.Parameter(start / config.k**0.5)
    encoder_bias = nn.Parameter(start.new_zeros(config.features))
    decoder_bias = nn.Parameter(torch.zeros_like(mean))
    optimiser = torch.optim.Adam([decoder, encoder, encoder_bias, decoder_bias], config.learning_rate, fused=True)
    for step in range(config.steps):
        optimiser.param_groups[0]["lr"] = config.learning_rate * min(1, 2 * (1 - step / config.steps))
        batch = draw(inputs, config.batch_size)
        values, indices = nn.functional.linear(inputs[batch], encoder, encoder_bias).topk(config.k, sorted=False)
        rebuilt, by_twins = (
            nn.functional.embedding_bag(indices, decoder, per_sample_weights=active, mode="sum")
            for active in (values.relu(), values.relu() * (indices < twins))
        )
        loss = (rebuilt + decoder_bias - inputs[batch]).square().sum()
        loss += config.twin_weight * (by_twins - differences[tokens.texts[batch]]).square().sum()
        optimiser.zero_grad()
        (loss / len(batch)).backward()
        optimiser.step()
        with torch.no_grad():
            decoder.div_(decoder.norm(dim=1, keepdim=True))
        progress((step + 1) / config.steps)

    # Back to the model's units: activations grow by 1 / scale, and the decoder rows stay unit vectors.
    zeros = torch.zeros_like(encoder_bias.data)
    sae = Sae(
        layer=layer,
        encoder=encoder.data,
        encoder_bias=encoder_bias.data / scale - encoder.data @ mean,
        decoder=decoder.data,
        decoder_bias=decoder_bias.data / scale + mean,
        threshold=zeros,
        phi=zeros,
        phi_source=f"maximum over the SAE's {len(activations):,} training tokens",
        k=config.k,
    )
    return replace(sae, phi=torch.stack([sae.encode(chunk).amax(0) for chunk in activations.split(CHUNK)]).amax(0))


def _quality(sae: Sae, held_out: Tensor, training_tokens: int) -> SaeQuality:
    error = active = 0.0
    for chunk in held_out.split(CHUNK):
        features = sae.encode(chunk)
        error += float((sae.decode(features) - chunk).square().sum())
        active += float((features > 0).sum())
    variance = float((held_out - held_out.mean(0)).square().sum())
    if not variance:
        raise TriadError("The held-out text is too short to measure the SAE on. Load more, or longer, pairs.")
    dead = int((sae.phi == 0).sum())
    return SaeQuality(1 - error / variance, active / len(held_out), dead, training_tokens, len(held_out))
