"""Sections 3.1 to 3.4 of MAPS. Every tensor's first axis is the agent."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

Tensor = Any

WIDTH = 384

# How far a weight of 1 moves every word along its domain, and how it lifts the words that fit.
_SHIFT, _LIFT = 1.5, 1.0
_SHARPNESS = 14.0


@dataclass(frozen=True)
class Thought:
    salience: Tensor
    """Each word's share of the agent's attention."""
    state: Tensor
    """h_t or, with no GRU, the pooled private embedding."""
    subjectivity: Tensor


def shared_space(views: Tensor) -> Tensor:
    """Section 3.1: the mean of the agents' embeddings."""
    return views.mean(0)


def semantic_bias(states: Tensor) -> Tensor:
    """Section 5.1: the distance between two agents' states, averaged over all pairs."""
    return torch.pdist(states).mean() if len(states) > 1 else states.sum() * 0


def subjectivity(private: Tensor, shared: Tensor) -> Tensor:
    """Section 5.1: the mean of ‖E_private − E_shared‖², over agents and words."""
    return (private - shared).square().sum(-1).mean()


class Network(nn.Module):  # type: ignore[misc]
    """One set of parameters for all agents, who differ in their weights and their states alone."""

    def __init__(self, directions: Tensor, *, grounded: bool, seed: int) -> None:
        super().__init__()
        domains = len(directions)
        self.register_buffer("directions", directions)
        hidden = 2 * WIDTH + 2 * domains
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.adapter = nn.Sequential(
                nn.Linear(WIDTH + domains, hidden), nn.ReLU(), nn.Linear(hidden, WIDTH)
            )
            self.query, self.key = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
            self.memory = nn.GRUCell(WIDTH, WIDTH)
        self.requires_grad_(False)
        if grounded:
            self._ground()

    def forward(
        self, views: Tensor, weights: Tensor, before: Tensor | None, *, adapts: bool
    ) -> Thought:
        """`before` is h_{t-1}, or None to do without the GRU."""
        shared = shared_space(views).expand_as(views)
        private = self.private(shared, weights) if adapts else shared
        salience = self.attention(private).mean(1)
        pooled = torch.einsum("aw,awd->ad", salience, private)
        state = pooled if before is None else self.memory(pooled, before)  # section 3.3
        return Thought(salience, state, subjectivity(private, shared))

    def private(self, shared: Tensor, weights: Tensor) -> Tensor:
        """Section 3.2: MLP(E_shared ⊕ w), for each word."""
        beside = weights.unsqueeze(1).expand(-1, shared.shape[1], -1)
        return self.adapter(torch.cat([shared, beside], -1))

    def attention(self, private: Tensor) -> Tensor:
        """Section 3.4: how much each word attends to each other."""
        return (self.query(private) @ self.key(private).mT / WIDTH**0.5).softmax(-1)

    def influence(self, state: Tensor, weights: Tensor) -> Tensor:
        """Each domain's share: its weight, raised by how far the state lies in its direction."""
        pull = (weights + 1e-6) * (state @ self.directions.T).softmax(-1)
        return pull / pull.sum(-1, keepdim=True)

    def _ground(self) -> None:
        """Random parameters give meaningless salience. These make it follow the domains."""
        for parameter in self.parameters():
            parameter.zero_()
        read, count, same = self.directions, len(self.directions), torch.eye(WIDTH)
        write, each = torch.linalg.pinv(read), torch.eye(count)  # moves one domain and no other
        first, _, second = self.adapter
        # Hidden units: the word's two signs, each weight, and each "weighted, and the word fits".
        first.weight[:, :WIDTH] = torch.cat([same, -same, 0 * read, 4 * read])
        first.weight[2 * WIDTH :, WIDTH:] = torch.cat([each, each])
        first.bias[-count:] = -1
        second.weight.copy_(torch.cat([same, -same, _SHIFT * write, _LIFT / 4 * write], 1))
        # A query carries the agent's weights, and a key how well its word fits each domain.
        self.query.weight[:count] = read * _SHARPNESS * WIDTH**0.5 / count
        self.key.weight[:count] = read
        self.memory.weight_ih[2 * WIDTH :] = same  # with its gates at a half: a running mean
