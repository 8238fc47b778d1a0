"""Makes a frozen encoder about half as fast again on a CPU, with the same results."""

from typing import Any

import torch
from transformers.activations import NewGELUActivation


class PackedLinear(torch.nn.Module):  # type: ignore[misc]
    """oneDNN rearranges a layer's weights on every call. This has it done once."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 64)
        self.bias = layer.bias

    def forward(self, inputs: Any) -> Any:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


def packed(model: Any) -> Any:
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, NewGELUActivation):  # the same function, in one kernel
                setattr(parent, name, torch.nn.GELU("tanh"))
            elif isinstance(layer, torch.nn.Linear):
                setattr(parent, name, PackedLinear(layer))
    return model
