"""Finding images that are copies of one another, in time that grows as n log n."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.utils import gen_batches

from sparsight.features._images import Images
from sparsight.features._thumbnails import grey_thumbnails

_SIDE = 32
# Smaller images have too little detail to tell a copy from a look-alike.
_SMALLEST_SIDE = 16
# Copies that were resized or saved as JPEG correlate above 0.99. No two distinct images of MSTAR,
# Yale B, ORL or UC Merced reach 0.98.
_NEAR = 0.985
_BITS = 256
_SORTINGS = 24
# At the threshold two signatures differ in 14 bits, give or take 4.
_MOST_UNEQUAL_BITS = 32
_BATCH = 4096


@dataclass(frozen=True, eq=False)
class Copies:
    """Images that share a number in `exact` have equal pixels; in `near`, nearly the same picture.

    `alike` lists the classes in which most images are near copies of one picture. That is how the
    class looks, as with a fixed camera, so only their exact copies count.
    """

    exact: np.ndarray
    near: np.ndarray
    alike: list[Any]


def find_copies(images: Images, labels: np.ndarray) -> Copies:
    """Near copies were resized, compressed, brightened, mirrored or turned by quarters."""
    _, originals, exact = np.unique(digests(images), return_index=True, return_inverse=True)
    detailed = [i for i in originals if images[i].ndim > 1 and _has_detail(images[i])]
    small = [i for i in originals if images[i].ndim > 1 and not _has_detail(images[i])]
    pairs, alike = np.array(small, int)[_turned_pairs([images[i] for i in small])], []
    if len(detailed) > 1:
        similar = np.array(detailed)[_near_pairs(_details([images[i] for i in detailed]))]
        clusters = _components(len(labels), similar)
        alike = _alike_classes(clusters[originals], labels[originals])
        pairs = np.r_[pairs, similar[~np.isin(labels[similar], alike).all(axis=1)]]
    return Copies(exact, _components(len(labels), pairs)[originals][exact], alike)


def digests(images: Images) -> np.ndarray:
    """A hash of each image's shape, type and pixels."""
    hashes = []
    for image in images:
        hashes.append(hashlib.sha1(f"{image.shape}{image.dtype.str}".encode()))
        hashes[-1].update(np.ascontiguousarray(image).data)
    return np.array([own.hexdigest() for own in hashes], "S")


def merge(*groupings: np.ndarray) -> np.ndarray:
    """Number the items so that any two that share a value in some grouping share a number."""
    pairs = []
    for grouping in groupings:
        _, firsts, inverse = np.unique(grouping, return_index=True, return_inverse=True)
        pairs.append(np.c_[np.arange(len(grouping)), firsts[inverse]])
    return _components(len(groupings[0]), np.concatenate(pairs))


def _has_detail(image: np.ndarray) -> bool:
    return min(image.shape[:2]) >= _SMALLEST_SIDE


def _orientations(stack: np.ndarray) -> list[np.ndarray]:
    """Pictures (n, height, width, ...) at each quarter turn, plain and mirrored."""
    flips = stack, stack[:, ::-1], stack[:, :, ::-1], stack[:, ::-1, ::-1]
    return [*flips, *(own.swapaxes(1, 2) for own in flips)]


def _turned_pairs(images: Images) -> np.ndarray:
    """Among distinct images, those that are one another turned or mirrored, pixel for pixel."""
    firsts: dict[object, int] = {}
    pairs = []
    for place, image in enumerate(images):
        least = min((own.shape, own.tobytes()) for own in _orientations(image[None]))
        pairs.append((place, firsts.setdefault((least, image.dtype), place)))
    return np.array(pairs, int).reshape(-1, 2)


def _details(images: Images) -> np.ndarray:
    """Unit Laplacians of thumbnails: smooth shading, which a whole class shares, does not count."""
    small = grey_thumbnails(images, _SIDE)
    edges = 4 * small[:, 1:-1, 1:-1]
    for side in (small[:, :-2, 1:-1], small[:, 2:, 1:-1], small[:, 1:-1, :-2], small[:, 1:-1, 2:]):
        edges -= side
    lengths = np.linalg.norm(edges, axis=(1, 2), keepdims=True)
    # What a flat image or a ramp leaves is rounding error.
    floor = 1e-4 * np.abs(small).max(axis=(1, 2), keepdims=True)
    edges /= np.where(lengths > floor, lengths, np.inf)
    return edges


def _near_pairs(details: np.ndarray) -> np.ndarray:
    """Charikar's search: sort random-hyperplane signatures many ways, and try the neighbours."""
    random = np.random.default_rng(0)
    # All orientations of an image have the same symmetric part, and so the same signature.
    half = details.shape[2] // 2
    symmetric = sum(own[:, :half, :half] for own in _orientations(details))
    symmetric = np.reshape(symmetric, (len(details), -1))
    bits = symmetric @ random.standard_normal((symmetric.shape[1], _BITS), np.float32) > 0
    found = []
    for _ in range(_SORTINGS):
        keys = np.packbits(bits.take(random.permutation(_BITS)[:64], axis=1), axis=1).view(">u8")
        order = keys[:, 0].argsort(kind="stable")
        in_order = bits[order]
        close = np.count_nonzero(in_order[:-1] != in_order[1:], axis=1) <= _MOST_UNEQUAL_BITS
        found.append(np.c_[order[:-1], order[1:]][close])
    pairs = np.unique(np.sort(np.concatenate(found)), axis=0)
    near = np.zeros(len(pairs), bool)
    for batch in gen_batches(len(pairs), _BATCH) if len(pairs) else ():
        first, second = details[pairs[batch].T]
        for other in _orientations(second):
            near[batch] |= np.einsum("nij,nij->n", first, other) > _NEAR
    return pairs[near]


def _alike_classes(clusters: np.ndarray, labels: np.ndarray) -> list[Any]:
    classes, own, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    (owners, _), counts = np.unique([own, clusters], axis=1, return_counts=True)
    return classes[owners[(counts > 2) & (2 * counts > sizes[owners])]].tolist()


def _components(count: int, pairs: np.ndarray) -> np.ndarray:
    links = coo_array((np.ones(len(pairs), bool), pairs.T), shape=(count, count))
    return connected_components(links, directed=False)[1]
