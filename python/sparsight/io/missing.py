"""No-data: finding it, and filling it so that it looks like nothing in particular.

Until it is filled, it is the mask of a NumPy masked array.
"""

import numpy as np

# Tags spell the extremes of float32 with too few digits to match them.
_EXTREME = 1e38
# What varies within this many pixels is detail, and the rest is shading.
_DETAIL = 2.0


def fill_missing(pixels: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
    """Replace no-data by a continuation of the picture around it.

    The shading is interpolated, and the fine detail is mirrored in from beside the gap, so that
    neither an edge nor a flat patch appears. What the missing pixels held has no effect.

    Parameters
    ----------
    pixels : ndarray of shape (h, w) or (h, w, bands)
        NaN, infinity and the masked values of a masked array are missing too.
    valid : ndarray of bool, of shape (h, w), optional

    Returns
    -------
    ndarray
        Of the same shape and type; `pixels` itself if nothing is missing. A band with no valid
        pixel becomes zero.

    Examples
    --------
    >>> fill_missing(np.array([[2.0, np.nan, 2.0]]))
    array([[2., 2., 2.]])
    """
    missing, values = find_missing(pixels), np.ma.getdata(pixels)
    if valid is not None and not valid.all():
        gaps = ~valid.reshape(*valid.shape, *[1] * (pixels.ndim - 2))
        missing = np.broadcast_to(gaps, pixels.shape) if missing is None else missing | gaps
    if missing is None:
        return values
    filled = np.atleast_3d(np.where(missing, values.dtype.type(0), values))
    missing = np.atleast_3d(missing)
    are_alike = (missing == missing[..., :1]).all()
    for bands in [slice(None)] if are_alike else (slice(i, i + 1) for i in range(filled.shape[2])):
        gaps = missing[..., bands][..., 0]
        if gaps.any() and not gaps.all():
            filled[..., bands][gaps] = _continuation(filled[..., bands], gaps)
    return filled.reshape(pixels.shape)


def find_missing(pixels: np.ndarray) -> np.ndarray | None:
    """The values that are masked or not finite, or None if there are none."""
    is_masked = isinstance(pixels, np.ma.MaskedArray) and np.ma.is_masked(pixels)
    missing = np.ma.getmaskarray(pixels) if is_masked else None
    if pixels.dtype.kind in "fc" and not (finite := np.isfinite(np.asarray(pixels))).all():
        return ~finite if missing is None else missing | ~finite
    return missing


def without_gaps(pixels: np.ndarray) -> np.ndarray:
    """`fill_missing` for a whole image, which must have some data."""
    if (missing := find_missing(pixels)) is None:
        return np.asarray(pixels)
    if missing.all():
        raise ValueError("every pixel is no-data, NaN or transparent")
    return fill_missing(pixels)


def masked(pixels: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """With these pixels (h, w), or these values, masked as well."""
    if not missing.any():
        return pixels
    missing = missing.reshape(*missing.shape, *[1] * (pixels.ndim - missing.ndim))
    return np.ma.array(pixels, mask=np.broadcast_to(missing, pixels.shape).copy())


def mask_value(pixels: np.ndarray, nodata: float | None) -> np.ndarray:
    """Apply a no-data tag to (h, w, bands). In 8 bits, (255, 0, 0) is red even if the tag is 0."""
    if nodata is None or np.isnan(nodata):
        return pixels
    values = np.asarray(pixels)
    missing = np.abs(values) > _EXTREME if abs(nodata) > _EXTREME else values == nodata
    return masked(pixels, missing.all(axis=2) if pixels.dtype == np.uint8 else missing)


def _continuation(image: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Values (n_gaps, bands) for an image (h, w, bands) that is zero in its gaps."""
    from scipy import ndimage

    known = image[~gaps].astype(np.float64)
    unit = np.abs(known).max() or 1
    levels, weights = (image / unit).astype(np.float32), (~gaps).astype(np.float32)[..., None]
    shading = _interpolated(levels, weights)
    places = np.array(np.nonzero(gaps))
    nearest = ndimage.distance_transform_edt(gaps, return_distances=False, return_indices=True)
    edges = nearest[:, gaps]
    mirrored = np.clip(2 * edges - places, 0, np.array(gaps.shape)[:, None] - 1)
    sources = tuple(nearest[:, mirrored[0], mirrored[1]])
    detail = levels[sources] - ndimage.gaussian_filter(shading, (_DETAIL, _DETAIL, 0))[sources]
    values = np.clip(unit * (shading[gaps] + detail), known.min(axis=0), known.max(axis=0))
    return values if image.dtype.kind == "f" else np.rint(values)


def _interpolated(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Pull and push (Gortler et al., 1996): what one scale lacks comes from the next coarser."""
    from scipy import ndimage

    height, width = weights.shape[:2]
    if weights.min() >= 1 or height * width == 1:
        return sums / weights

    def halved(array: np.ndarray) -> np.ndarray:
        even = np.pad(array, [(0, height % 2), (0, width % 2), (0, 0)])
        return even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]

    coarse = _interpolated(halved(sums), halved(weights)).repeat(2, axis=0).repeat(2, axis=1)
    coarse = ndimage.uniform_filter(coarse[:height, :width], (3, 3, 1), mode="nearest")
    return sums / np.maximum(weights, 1) + np.maximum(1 - weights, 0) * coarse
