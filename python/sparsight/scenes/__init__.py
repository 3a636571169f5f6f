"""Finding and naming targets in whole scenes."""

from sparsight.scenes.boxes import overlaps
from sparsight.scenes.detections import Detections
from sparsight.scenes.detector import Detector

__all__ = ["Detections", "Detector", "overlaps"]
