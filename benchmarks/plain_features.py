"""The transformers as a user would write them with NumPy, SciPy, OpenCV, Pillow and torch.

Nothing here imports sparsight. A slow import stands in the function that needs it, so that a
command's script pays only for what it uses.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from PIL import Image

Step = Callable[[np.ndarray], np.ndarray]

BATCH = 8  # images whose maps stay in cache


def chain(steps: Sequence[Step], rows: np.ndarray) -> np.ndarray:
    for step in steps:
        rows = step(rows)
    return rows


def in_batches(step: Step, size: int, rows: np.ndarray) -> np.ndarray:
    return np.concatenate([step(rows[i : i + size]) for i in range(0, len(rows), size)])


def flatten(images: np.ndarray) -> np.ndarray:
    return images.reshape(len(images), -1).astype(np.float32, copy=False)


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def grey(images: np.ndarray) -> np.ndarray:
    return images @ np.float32([0.299, 0.587, 0.114]) if images.ndim == 4 else images


def crop(images: np.ndarray, side: int) -> np.ndarray:
    top, left = (max(have - side, 0) // 2 for have in images.shape[1:3])
    return images[:, top : top + side, left : left + side]


def resample(images: np.ndarray, side: int) -> np.ndarray:
    resized = (Image.fromarray(image).resize((side, side), Image.BILINEAR) for image in images)
    return np.array([np.asarray(image) for image in resized], np.float32)


def resize(images: np.ndarray, side: int, method: str) -> np.ndarray:
    import cv2

    flag = getattr(cv2, method)
    return np.array([cv2.resize(i, (side, side), interpolation=flag) for i in images], np.float32)


def logarithm(images: np.ndarray, floor: float = 0.02) -> np.ndarray:
    pixels = tuple(range(1, images.ndim))
    levels = np.asarray(images - images.min(pixels, keepdims=True), np.float32)
    return np.log1p(levels / np.maximum(floor * levels.mean(pixels, keepdims=True), 1e-12))


def ranks(images: np.ndarray, side: int = 80) -> np.ndarray:
    """For 8-bit images, by their histograms, which is far quicker than scipy.stats.rankdata."""
    above = (np.arange(side * side, 0, -1) - 0.5) / side**2
    levels = 5.5 / (1 + (above / 0.036) ** 2) - above
    totals = np.r_[0, np.cumsum(levels - levels.mean())]
    ranked = np.empty((len(images), side, side), np.float32)
    for i, window in enumerate(crop(images, side)):
        counts = np.bincount(window.ravel())
        ends = counts.cumsum()
        ranked[i] = ((totals[ends] - totals[ends - counts]) / np.maximum(counts, 1))[window]
    return ranked


def warp(images: np.ndarray, maps: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Every image under every map, from (row, column, 1) about the centres."""
    import cv2

    maps = maps.copy()
    maps[..., 2] += (np.array(images.shape[1:3]) - 1 - maps[..., :2] @ (np.array(size) - 1)) / 2
    maps = np.ascontiguousarray(maps[:, ::-1][..., [1, 0, 2]])
    options = {"flags": cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, "borderMode": cv2.BORDER_REPLICATE}
    images = images.astype(np.float32, copy=False)
    return np.array([cv2.warpAffine(i, m, size[::-1], **options) for i in images for m in maps])


def centre(images: np.ndarray, smoothing: float) -> np.ndarray:
    import cv2

    images = images.astype(np.float32, copy=False)
    height, width = images.shape[1:]
    down, across = (np.arange(side) - (side - 1) / 2 for side in (height, width))
    fade = np.exp(-8 * ((down[:, None] / height) ** 2 + (across / width) ** 2)).astype(np.float32)
    options = {"flags": cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, "borderMode": cv2.BORDER_REPLICATE}
    moved = np.empty_like(images)
    for i, image in enumerate(images):
        mass = cv2.GaussianBlur(image - image.mean(), None, smoothing, None, 0, cv2.BORDER_REFLECT)
        mass *= fade
        moments = cv2.moments(np.maximum(mass - 0.3 * mass.max(), 0))
        x, y = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
        shift = np.array([[1, 0, x + across[0]], [0, 1, y + down[0]]])
        moved[i] = cv2.warpAffine(image, shift, (width, height), **options)
    return moved


def colours(images: np.ndarray, grid: int = 4) -> np.ndarray:
    cells = resample(images, grid)
    tints = flatten(cells - cells.mean(axis=3, keepdims=True))
    return tints / np.maximum(np.linalg.norm(flatten(cells), axis=1, keepdims=True), 1e-12)


def averager(edges: np.ndarray) -> np.ndarray:
    """The matrix that averages an axis over the cells between these edges."""
    cells = np.eye(len(edges) - 1, dtype=np.float32).repeat(np.diff(edges), axis=1)
    return cells / cells.sum(axis=1, keepdims=True)


def gabor(
    images: np.ndarray, scales: int = 5, sigma: float = 2 * np.pi, grid: int | None = None
) -> np.ndarray:
    """Magnitudes over a grid, or else over cells of 8x8 pixels."""
    from scipy import fft

    sides = images.shape[1:3]
    down, across = (
        averager(np.r_[0:side:8, side] if grid is None else np.arange(grid + 1) * side // grid)
        for side in sides
    )

    def one_scale(k: float) -> np.ndarray:
        reach = int(3 * sigma / k)
        lengths = [min(fft.next_fast_len(side + 2 * reach), 2 * side) for side in sides]
        rows, columns = (
            np.roll(np.pad(np.arange(side), (gap // 2, gap - gap // 2), "symmetric"), -(gap // 2))
            for side, gap in zip(sides, np.subtract(lengths, sides), strict=True)
        )
        y, x = np.ix_(*(2 * np.pi * fft.fftfreq(length) / k for length in lengths))
        angles = np.pi * np.arange(8)[:, None, None] / 8
        wave = np.exp(-(sigma**2) * ((x - np.cos(angles)) ** 2 + (y - np.sin(angles)) ** 2) / 2)
        bank = np.float32(2 * np.pi * (wave - np.exp(-(sigma**2) * (x**2 + y**2 + 1) / 2)))

        def respond(some: np.ndarray) -> np.ndarray:
            spectra = fft.fft2(np.float32(grey(some))[:, None, rows][..., columns], workers=-1)
            maps = fft.ifft2(spectra * bank, workers=-1, overwrite_x=True)
            return down @ np.abs(maps[..., : sides[0], : sides[1]]) @ across.T

        return in_batches(respond, BATCH, images)

    return np.hstack([one_scale(np.pi / 2 / 2 ** (scale / 2)) for scale in range(scales)])


def weigh(maps: np.ndarray) -> np.ndarray:
    flat = maps.reshape(*maps.shape[:2], -1)
    mean = flat.mean(axis=1, keepdims=True)
    weights = np.linalg.norm(flat - mean, axis=2) / np.linalg.norm(mean, axis=2)
    return (flat * weights[..., None]).reshape(maps.shape)


def mix(kinds: Sequence[Step], images: np.ndarray) -> np.ndarray:
    def some(part: np.ndarray) -> np.ndarray:
        return np.hstack([unit(flatten(weigh(np.sqrt(kind(part))))) for kind in kinds])

    return in_batches(some, 256, images)


def network(layers: Callable, size: int | None, batch: int, images: np.ndarray) -> np.ndarray:
    import torch

    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]

    @torch.inference_mode()
    def run(some: np.ndarray) -> np.ndarray:
        pixels = torch.tensor(some).reshape(*some.shape[:3], -1).movedim(3, 1).float()
        pixels /= 255 if some.dtype == np.uint8 else pixels.amax((1, 2, 3), keepdim=True)
        if size:
            pixels = torch.nn.functional.interpolate(pixels, size, mode="bilinear", antialias=True)
        return layers(((pixels - mean) / std).contiguous(memory_format=torch.channels_last)).numpy()

    return in_batches(run, batch, images)


@cache
def vgg(pool: int) -> Step:
    import timm
    import torch
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open
    from torchvision.models.vgg import cfgs, make_layers

    layers = make_layers(cfgs["D"])[:9]
    name = timm.get_pretrained_cfg("vgg16").hf_hub_id
    with safe_open(hf_hub_download(name, "model.safetensors"), "pt") as file:
        layers.load_state_dict(
            {key: file.get_tensor(f"features.{key}") for key in layers.state_dict()}
        )
    layers.append(torch.nn.AvgPool2d(pool, ceil_mode=True))
    return partial(network, layers.to(memory_format=torch.channels_last), None, 4)


@cache
def shapes(images: np.ndarray) -> np.ndarray:
    """Eight measures each of the target and of its shadow."""
    from scipy import ndimage
    from skimage.measure import regionprops

    measures = np.zeros((len(images), 2, 8))
    for i, chip in enumerate(images):
        smooth = ndimage.gaussian_filter(chip, 1.5, output=float)
        clutter = np.median(smooth)
        for j, mask in enumerate((smooth > 2 * clutter, smooth < 0.5 * clutter)):
            labels, count = ndimage.label(mask, np.ones((3, 3)))
            if count:
                largest = labels == np.bincount(labels[mask]).argmax()
                own = regionprops(largest.astype(np.uint8))[0]
                levels = np.log1p(chip[largest] / clutter)
                axis = own.eccentricity * np.exp(2j * own.orientation)
                measures[i, j, :3] = own.area, own.axis_major_length, own.axis_minor_length
                measures[i, j, 3:] = (
                    axis.real,
                    axis.imag,
                    own.perimeter,
                    levels.mean(),
                    levels.std(),
                )
    return measures.reshape(len(images), -1)


def pca(rows: np.ndarray, count: int, whiten: bool = False) -> Step:
    from sklearn.decomposition import PCA

    return PCA(min(count, len(rows) - 1), whiten=whiten, random_state=0).fit(rows).transform


def discriminant(rows: np.ndarray, labels: np.ndarray) -> Step:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    reduce = pca(rows, 400)
    lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.1).fit(reduce(rows), labels)
    return partial(chain, [reduce, partial(project, np.float32(lda.scalings_[:, :150]))])


def project(directions: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return rows @ directions
