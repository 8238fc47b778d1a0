"""Fine-tunes the reader: one small adapter on a multilingual encoder, and a head for each job."""

import random
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from mosaic.models.encoders.adapter import Adapter, pooled
from mosaic.models.encoders.heads import Head
from mosaic.models.encoders.loading import placement
from mosaic.models.hub import READING_MODEL, revision_of
from scripts.reader_examples import HARMLESS, LABELS, Example

EPOCHS = 3
_RANK = 16
_FROZEN_LAYERS = 4  # which keeps the languages aligned, and saves a fifth of the time
_BATCH_TOKENS, _MOST_TOKENS = 900, 160
_ADAPTER_RATE, _HEAD_RATE = 8e-4, 3e-4
_PROBED_BATCHES = 220
_SMOOTHING = {"emotion": 0.1}
_WEIGHTS = {"kind": 0.5, "about": 0.3, "importance": 0.7}
_LINK_SIZE, _LINK_SHARPNESS, _LINK_RIVALS = 256, 20, 256


class LowRank(nn.Module):
    """A frozen linear layer, plus the product of two thin matrices (LoRA)."""

    def __init__(self, frozen: nn.Linear) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(_RANK, frozen.in_features) / frozen.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, _RANK))

    def forward(self, x: Tensor) -> Tensor:
        thin = x.flatten(0, 1) @ self.down.to(x.dtype).T
        whole = torch.addmm(self.frozen(x).flatten(0, 1), thin, self.up.to(x.dtype).T)
        return whole.unflatten(0, x.shape[:2])


class Links(nn.Module):
    """A projection in which a later message lies near the earlier one that bears on it."""

    def __init__(self, features: Tensor) -> None:
        super().__init__()
        self.projection = nn.Linear(features.shape[1], _LINK_SIZE, device=features.device)
        axes = torch.pca_lowrank(features, _LINK_SIZE)[2].T
        self.projection.weight.data = axes.contiguous()
        self.projection.bias.data = -axes @ features.mean(0)
        self.rivals = features[:_LINK_RIVALS]

    def loss(self, earlier: Tensor, later: Tensor) -> Tensor:
        """Each must pick its partner out of the batch, and the later also out of recent texts."""
        told, asked = (
            nn.functional.normalize(self.projection(side))
            for side in (torch.cat([earlier, self.rivals]), later)
        )
        logits = _LINK_SHARPNESS * asked @ told.T
        partners = torch.arange(len(later), device=later.device)
        both_ways = (logits, logits[:, : len(later)].T)
        return sum(nn.functional.cross_entropy(x, partners, reduction="sum") for x in both_ways) / 2

    def note(self, features: Tensor) -> None:
        self.rivals = torch.cat([features.detach(), self.rivals])[:_LINK_RIVALS]


def tune(examples: Sequence[Example]) -> Iterator[tuple[Adapter, dict[str, Head]]]:
    """The weights after each epoch."""
    torch.manual_seed(0)
    device, dtype = placement(None)
    source = {
        "pretrained_model_name_or_path": READING_MODEL,
        "revision": revision_of(READING_MODEL),
    }
    tokenizer = AutoTokenizer.from_pretrained(**source)
    # Dropout would take a fifth of the time, and the adapter is too small to need it.
    encoder = AutoModel.from_pretrained(**source, dtype=dtype).requires_grad_(False).eval()
    adapted = _adapt(encoder)
    heads = nn.ModuleDict(
        {job: nn.Linear(encoder.config.hidden_size, len(labels)) for job, labels in LABELS.items()}
    )
    encoder.to(device), heads.to(device)

    texts = list({text for e in examples for text in (e.text, e.later)})
    encoded = tokenizer(texts, truncation=True, max_length=_MOST_TOKENS).input_ids
    tokens = dict(zip(texts, encoded, strict=True))

    def read(batch: Sequence[Example]) -> Tensor:
        padded = tokenizer.pad({"input_ids": [tokens[e.text] for e in batch]}, return_tensors="pt")
        return pooled(encoder, padded.to(device))

    def classifying(features: Tensor, batch: Sequence[Example]) -> Tensor:
        features = nn.functional.dropout(features, 0.1)
        return sum(_loss(job, head(features), _allowed(job, batch)) for job, head in heads.items())

    def loss_of(batch: Sequence[Example]) -> Tensor:
        loss = classifying(features := read(batch), batch)
        if batch[0].later:
            later = [Example(example.later, HARMLESS) for example in batch]
            loss += links.loss(features, answers := read(later)) + classifying(answers, later)
        links.note(features[[bool(e.later or "topic" in e.labels) for e in batch]])
        return loss

    with torch.no_grad():
        sample = _batches(examples, tokens, random.Random(-1))[:_PROBED_BATCHES]
        untuned = torch.cat([read(batch) for batch in sample])
    _start_heads(heads, untuned, [*chain.from_iterable(sample)])
    links = Links(untuned)
    epochs = [_batches(examples, tokens, random.Random(epoch)) for epoch in range(EPOCHS)]
    thin = [*chain.from_iterable((layer.down, layer.up) for layer in adapted.values())]
    groups = [
        {"params": thin, "lr": _ADAPTER_RATE},
        {"params": [*heads.parameters(), *links.parameters()], "lr": _HEAD_RATE},
    ]
    optimizer, steps = (
        torch.optim.AdamW(groups, weight_decay=0.05, fused=True),
        sum(map(len, epochs)),
    )
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 20, steps)
    for batches in epochs:
        for batch in tqdm(batches, desc="Tuning the reader", mininterval=10):
            (loss_of(batch) / 32).backward()
            nn.utils.clip_grad_norm_([*thin, *heads.parameters(), *links.parameters()], 2)
            optimizer.step(), schedule.step(), optimizer.zero_grad()
        yield (
            {name: (layer.up.detach(), layer.down.detach()) for name, layer in adapted.items()},
            {job: _as_head(LABELS[job], head) for job, head in heads.items()}
            | {"link": _as_head((), links.projection)},
        )


def _as_head(labels: Sequence[str], layer: nn.Module) -> Head:
    return Head(np.array(labels, str), *(p.numpy(force=True) for p in layer.parameters()))


def _start_heads(heads: nn.ModuleDict, features: Tensor, examples: Sequence[Example]) -> None:
    """Random heads would bend the encoder out of shape in the first steps."""
    for job, head in heads.items():
        allowed, optimizer = _allowed(job, examples), torch.optim.Adam(head.parameters(), 2e-3)
        known = allowed.any(1)
        for _ in range(200):
            penalty = 100 * head.weight.square().sum()
            (_loss(job, head(features[known]), allowed[known]) + penalty).backward()
            optimizer.step(), optimizer.zero_grad()


def _adapt(encoder: nn.Module) -> dict[str, LowRank]:
    adapted = {
        name: LowRank(module)
        for name, module in encoder.named_modules()
        if isinstance(module, nn.Linear)
        and name.startswith("encoder.layer.")
        and int(name.split(".")[2]) >= _FROZEN_LAYERS
    }
    for name, layer in adapted.items():
        encoder.set_submodule(name, layer)
    return adapted


def _batches(
    examples: Sequence[Example], tokens: dict[str, list[int]], chance: random.Random
) -> list[list[Example]]:
    """Texts of about one length go together, so that little is padding. So do those with links."""
    batches: list[list[Example]] = []
    for e in sorted(examples, key=lambda e: (not e.later, len(tokens[e.text]), chance.random())):
        last = batches[-1] if batches else []
        fits = (len(last) + 1) * len(tokens[e.text]) <= _BATCH_TOKENS and len(last) < 48
        if not (last and fits and bool(last[0].later) == bool(e.later)):
            batches.append([])
        batches[-1].append(e)
    chance.shuffle(batches)
    return batches


def _allowed(job: str, examples: Sequence[Example]) -> Tensor:
    """An example may allow several labels, as a coarser emotion does, or none for this job."""
    labels = LABELS[job]
    return torch.tensor([[label in e.labels.get(job, ()) for label in labels] for e in examples])


def _loss(job: str, logits: Tensor, allowed: Tensor) -> Tensor:
    allowed = allowed.to(logits.device)
    known = allowed.any(1)
    chances, smoothing = logits[known].log_softmax(1), _SMOOTHING.get(job, 0.01)
    right = chances.masked_fill(~allowed[known], -torch.inf).logsumexp(1)
    return -_WEIGHTS.get(job, 1) * ((1 - smoothing) * right + smoothing * chances.mean(1)).sum()
