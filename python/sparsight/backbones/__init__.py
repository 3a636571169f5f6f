"""Pretrained networks: finding their weights, telling weights apart, and running the layers.

Importing this package does not import torch. `loading.load_network` builds a network, and does.
"""

from sparsight.backbones.identity import Identity
from sparsight.backbones.source import weights_path

__all__ = ["Identity", "weights_path"]
