"""Fits the turn from what a message says to what would bear on it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from mosaic.memory.classifiers import link_vectors
from mosaic.memory.retrieval.weights import RELEVANCE
from mosaic.models.encoders.heads import Projection
from mosaic.models.encoders.reader import Reader

_RANK, _EPOCHS, _BATCH, _SHARPNESS = 256, 4, 256, 20
_TACTLESS = 0.15  # the closeness past which a memory that has no bearing costs something


def fit_bearing(
    bearing: Sequence[dict[str, str]], unrelated: Sequence[dict[str, str]], reader: Reader
) -> Projection:
    """Each later message must pick its disclosure out of all. A false link must stay far."""

    def vectors(texts: list[str]) -> torch.Tensor:
        return torch.tensor(np.hstack([link_vectors(texts, reader), reader.meaning(texts)]))

    later = [(at, text) for at, row in enumerate(bearing) for text in [*row.values()][1:]]
    told, asked = vectors([row["earlier"] for row in bearing]), vectors([t for _, t in later])
    private, idle = (vectors([row[side] for row in unrelated]) for side in ("earlier", "later"))
    right, size = torch.tensor([at for at, _ in later]), told.shape[1]
    plain = torch.full((size,), RELEVANCE.link)
    plain[-reader.meaning(["a"]).shape[1] :] = RELEVANCE.meaning

    torch.manual_seed(0)
    down, up = nn.Linear(size, _RANK, bias=False), nn.Linear(_RANK, size, bias=False)
    nn.init.zeros_(up.weight)
    turn = nn.Sequential(nn.Dropout(0.2), down, up)
    optimizer = torch.optim.AdamW(turn.parameters())
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, _EPOCHS * len(right) // _BATCH)
    for _ in range(_EPOCHS):
        for batch in torch.randperm(len(right)).split(_BATCH):
            closeness = (asked[batch] * plain + turn(asked[batch])) @ told.T
            some = torch.randint(len(idle), (_BATCH // 4,))
            false = ((idle[some] * plain + turn(idle[some])) * private[some]).sum(1)
            loss = nn.functional.cross_entropy(_SHARPNESS * closeness, right[batch])
            loss += 0.2 * nn.functional.softplus(_SHARPNESS * (false - _TACTLESS)).mean()
            loss.backward()
            optimizer.step(), schedule.step(), optimizer.zero_grad()
    return Projection(*(layer.weight.numpy(force=True).astype(np.float16) for layer in (down, up)))
