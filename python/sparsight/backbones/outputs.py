"""Modules that take features from a whole timm model."""

from typing import Any

import torch
from timm.models.vision_transformer import VisionTransformer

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


class Summaries(torch.nn.Module):
    """Blocks of features from several depths, by name. Early ones suit what is no photograph.

    Each depth gives the mean and the spread of its maps or tokens over the image, after any class
    token.
    """

    def __init__(self, model: Any, count: int) -> None:
        super().__init__()
        self.model = model
        self.count = count

    def forward(self, pixels: torch.Tensor) -> dict[str, torch.Tensor]:
        depths, blocks = self._depths(pixels), {}
        for depth, (maps, token) in depths.items():
            name, own = f"network depth {depth}", maps.float()
            if token is not None:
                blocks[f"{name} token"] = token.float()
            blocks[f"{name} mean"] = own.mean((2, 3))
            blocks[f"{name} spread"] = own.std((2, 3), correction=0)
        return blocks or {"network embedding": Embedding(self.model)(pixels).float()}

    def _depths(self, pixels: torch.Tensor) -> dict[int, tuple[torch.Tensor, torch.Tensor | None]]:
        """Maps and a class token for each chosen depth, counted from 1."""
        model = self.model
        if isinstance(model, torch.nn.Sequential):  # VGG's layers, whose blocks end in a pooling
            stages = []
            for layer in model:
                if isinstance(layer, torch.nn.MaxPool2d):
                    stages.append(pixels)
                pixels = layer(pixels)
            stages.append(pixels)
            return {depth: (stages[depth - 1], None) for depth in self._spaced(len(stages))}
        if not hasattr(model, "forward_intermediates"):
            return {}
        depths = self._spaced(len(model.feature_info))
        options: dict[str, Any] = {
            "indices": [depth - 1 for depth in depths],
            "intermediates_only": True,
        }
        if isinstance(model, VisionTransformer) and model.cls_token is not None:
            found: Any = model.forward_intermediates(
                pixels, return_prefix_tokens=True, norm=True, **options
            )
            pairs = [(maps, prefix[:, 0]) for maps, prefix in found]
        else:
            pairs = [(maps, None) for maps in model.forward_intermediates(pixels, **options)]
        return dict(zip(depths, pairs, strict=True))

    def _spaced(self, n_blocks: int) -> list[int]:
        return sorted({-(-n_blocks * rank // self.count) for rank in range(1, self.count + 1)})
