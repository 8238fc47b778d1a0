"""Section 4.4: the domain weights, and nothing else, are trained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from mosaic.maps.network import Tensor

EPOCHS, LEARNING_RATE = 20, 0.05
# The loss is least where the agents keep about FIDELITY / (1 + FIDELITY) of their distance.
FIDELITY = 0.55


@dataclass(frozen=True)
class Trained:
    weights: Tensor
    bias: list[float]
    """The mean semantic bias before training, and after each epoch."""


def loss(bias: Tensor, bias_at_first: Tensor, weights: Tensor, profiles: Tensor) -> Tensor:
    """The distance between the agents, and each one's from its profile, both relative."""
    drift, spread = (
        (weights - profiles).square().sum(),
        (profiles - profiles.mean(0)).square().sum(),
    )
    return (bias / bias_at_first) ** 2 + FIDELITY * drift / spread


def train(profiles: Tensor, steps: Sequence[Callable[[Tensor], Tensor]], seed: int) -> Trained:
    """Each of the `steps` gives the semantic bias on one turn, for any weights."""

    def measured(weights: Tensor) -> Tensor:
        return torch.stack([bias(weights.detach()) for bias in steps])

    at_first = measured(profiles)
    curve = [float(at_first.mean())]
    if at_first.min() < 1e-6:  # the agents are the same already
        return Trained(profiles, curve * (EPOCHS + 1))
    weights, order = profiles.clone().requires_grad_(), torch.Generator().manual_seed(seed)
    # With Adam's usual momentum, twenty steps end in the middle of an overshoot.
    optimizer = torch.optim.Adam([weights], lr=LEARNING_RATE, betas=(0.5, 0.999))
    for _ in range(EPOCHS):
        for at in torch.randperm(len(steps), generator=order).tolist():
            optimizer.zero_grad()
            loss(steps[at](weights), at_first[at], weights, profiles).backward()
            optimizer.step()
            weights.data.clamp_(0, 1)
        curve.append(float(measured(weights).mean()))
    return Trained(weights.detach(), curve)
