"""Time DeepFeatures on the CPU beside the same VGG layers as a plain torch model.

The plain model is given its input ready as a tensor, runs only the needed layers, and gets the best
of several batch sizes. It is timed as torchvision builds it, and again with channels last. The
weights are seeded, which does not affect the time, so nothing is downloaded.

    python benchmarks/deep.py [--block 2] [SIZE ...]      # sizes such as 96x96

With --shapes, compare ways to bring oblong images to a network's square input instead, by the
accuracy from five images a class. That downloads the backbone's published weights.

    python benchmarks/deep.py --shapes FOLDER ... [--backbone dinov2]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image, ImageOps
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from torchvision.models import vgg
from torchvision.transforms import Compose

from sparsight.backbones.catalogue import pretrained_config, timm_name, usual_size
from sparsight.classifiers import JointSRC
from sparsight.datasets.splits import draw
from sparsight.features import DeepFeatures, Discriminant
from timing import best_time

BLOCK_ENDS = {1: 4, 2: 9}
POOL = 4
SHOTS, N_DRAWS, MOST_A_CLASS = 5, 20, 60
OBLONG = 1.5  # the long side over the short one


def plain_layers(block: int) -> torch.nn.Module:
    torch.manual_seed(0)
    return vgg.make_layers(vgg.cfgs["E"])[: BLOCK_ENDS[block]].eval()


def as_input(grey: np.ndarray) -> torch.Tensor:
    mean, std = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return torch.tensor((grey[:, None] / 255 - mean) / std, dtype=torch.float32)


@torch.inference_mode()
def forward(layers: torch.nn.Module, pixels: torch.Tensor, batch_size: int) -> np.ndarray:
    pool = torch.nn.AvgPool2d(POOL, ceil_mode=True)
    return torch.cat([pool(layers(batch)) for batch in pixels.split(batch_size)]).numpy()


def compare(height: int, width: int, block: int, weights: Path) -> None:
    count = max(4, 300_000 // (height * width))
    images = np.random.default_rng(0).integers(0, 256, (count, height, width), np.uint8)
    features = DeepFeatures(block=block, pool=POOL, weights=weights, device="cpu").fit(images)
    ours, found = best_time(lambda: features.transform(images))
    times = []
    for layout in (torch.contiguous_format, torch.channels_last):
        layers = plain_layers(block).to(memory_format=layout)
        pixels = as_input(images).contiguous(memory_format=layout)
        runs = [best_time(partial(forward, layers, pixels, size), 2) for size in (1, 4, 16)]
        np.testing.assert_allclose(found, runs[0][1], atol=1e-5 * found.max())
        times.append(min(seconds for seconds, _ in runs))
    peers = " | ".join(f"{1e3 * seconds / count:.2f} ({seconds / ours:.2f}x)" for seconds in times)
    print(f"| {height}x{width} | {block} | {1e3 * ours / count:.2f} | {peers} |", flush=True)


def preparations(backbone: str) -> dict:
    """Functions of a Pillow image. DeepFeatures squashes whatever is not yet of the right size."""
    name = timm_name(backbone)
    config, size = pretrained_config(name), usual_size(name)
    resize_and_crop = timm.data.create_transform(
        size, crop_pct=config.crop_pct, interpolation=config.interpolation
    ).transforms[:2]

    def pad(image: Image.Image) -> Image.Image:
        mean = tuple(int(level) for level in np.asarray(image).mean((0, 1)))
        return ImageOps.pad(image, size[::-1], Image.BILINEAR, mean)

    return {"squash": lambda image: image, "crop": Compose(resize_and_crop), "pad": pad}


def accuracies(embeddings: np.ndarray, labels: np.ndarray, oblong: np.ndarray) -> np.ndarray:
    """The mean percentage right, of all test images and of the oblong ones."""
    model = make_pipeline(
        Normalizer(), Discriminant(400, shrinkage=0.5), JointSRC(penalty=0.1, positive=True)
    )
    scores = []
    for seed in range(N_DRAWS):
        train = np.array(draw(list(labels), SHOTS, seed))
        model.fit(embeddings[train], labels[train])
        right = model.predict(embeddings[~train]) == labels[~train]
        scores.append((right.mean(), right[oblong[~train]].mean()))
    return 100 * np.mean(scores, axis=0)


def compare_shapes(folder: Path, backbone: str) -> None:
    classes = sorted(path for path in folder.iterdir() if path.is_dir())
    paths = [path for own in classes for path in sorted(own.iterdir())[:MOST_A_CLASS]]
    images = [Image.open(path).convert("RGB") for path in paths]
    labels = np.array([path.parent.name for path in paths])
    oblong = np.array([max(image.size) >= OBLONG * min(image.size) for image in images])
    cells = [backbone, folder.name, f"{len(images)} ({oblong.sum()})"]
    for prepare in preparations(backbone).values():
        embeddings = DeepFeatures(backbone).transform([np.asarray(prepare(own)) for own in images])
        cells.append("{:.1f} ({:.1f})".format(*accuracies(embeddings, labels, oblong)))
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", nargs="*", default=["96x96", "192x168"])
    parser.add_argument("--block", type=int, choices=BLOCK_ENDS, default=2)
    parser.add_argument("--shapes", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--backbone", default="dinov2", help="for --shapes")
    arguments = parser.parse_args()
    if arguments.shapes:
        print("| Backbone | Set | Images (oblong) | Squash | Crop | Pad |")
        for folder in arguments.shapes:
            compare_shapes(folder, arguments.backbone)
        return
    print(f"ms an image, {torch.get_num_threads()} threads")
    print("| Size | Block | sparsight | Plain torch | Torch, channels last |")
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder, "vgg19.pth")
        torch.save(plain_layers(arguments.block).state_dict(prefix="features."), weights)
        for size in arguments.sizes:
            height, width = map(int, size.split("x"))
            compare(height, width, arguments.block, weights)


if __name__ == "__main__":
    main()
