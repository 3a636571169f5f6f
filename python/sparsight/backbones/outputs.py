"""Modules that take features from a whole timm model."""

from typing import Any

import torch

from sparsight.backbones.catalogue import check_block


class Embedding(torch.nn.Module):
    """What a backbone hands to its classifier."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.model.forward_head(self.model.forward_features(pixels), pre_logits=True)


class Stage(torch.nn.Module):
    """The maps of one stage of a backbone, or one block of a transformer."""

    def __init__(self, name: str, model: Any, block: int) -> None:
        super().__init__()
        if not hasattr(model, "forward_intermediates"):
            raise ValueError(f"{name} offers only its embedding; leave block unset")
        check_block(name, block, len(model.feature_info))
        self.model = model
        self.indices = [block - 1]

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.model.forward_intermediates(
            pixels, indices=self.indices, stop_early=True, intermediates_only=True
        )[0]
