import numpy as np
import pytest
from scipy import ndimage

from sparsight.audit import audit
from sparsight.datasets import Dataset


@pytest.mark.parametrize("shape", [(48, 64), (8, 12)])
def test_copies_are_found_in_every_orientation(shape):
    random = np.random.default_rng(0)
    fields = ndimage.gaussian_filter(random.normal(size=(200, *shape)), (0, 1.5, 1.5))
    images = list((128 + 150 * fields).astype(np.uint8))
    for k in range(1, 8):
        copy = np.rot90(images[k][:, ::-1] if k > 3 else images[k], k)
        images.append(copy // 2 + 9 if min(shape) > 16 else copy)
    found = audit(Dataset.from_arrays(images, np.arange(len(images)) % 2), check_labels=False)
    assert sorted(own.members for own in found.duplicates) == [[k, 199 + k] for k in range(1, 8)]
