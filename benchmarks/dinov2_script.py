"""The usual few lines for few-shot recognition: DINOv2 embeddings and logistic regression."""

import warnings
from functools import cache

import numpy as np
import timm
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from torchvision import transforms

BATCH = 32
prepare = transforms.Compose(
    [
        transforms.Resize((224, 224), transforms.InterpolationMode.BICUBIC),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
)


@cache
def network() -> torch.nn.Module:
    name = "vit_small_patch14_dinov2.lvd142m"
    return timm.create_model(name, pretrained=True, img_size=224, num_classes=0).eval()


@torch.inference_mode()
def embed(paths: list, batch: int = BATCH) -> np.ndarray:
    parts = (paths[start : start + batch] for start in range(0, len(paths), batch))
    batches = (torch.stack([prepare(Image.open(p).convert("RGB")) for p in own]) for own in parts)
    return np.concatenate([network()(pixels).numpy() for pixels in batches])


def classifier(embeddings: np.ndarray, labels: np.ndarray) -> LogisticRegression:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        return LogisticRegression(max_iter=1000).fit(embeddings, labels)
