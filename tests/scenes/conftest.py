import pytest

from sparsight import Recognizer
from sparsight.scenes.simulation import simulate_chips, simulate_scene


@pytest.fixture(scope="package")
def model():
    return Recognizer("sar", pixel_size=0.2, look="up").fit(*simulate_chips(10))


@pytest.fixture(scope="package")
def scene():
    return simulate_scene((450, 600), 9, seed=1)
