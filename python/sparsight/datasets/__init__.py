"""Reading images and labelled data sets, and dividing them for training and testing."""

from sparsight.datasets.boxes import Scene, load_boxes
from sparsight.datasets.dataset import Dataset, Entry
from sparsight.datasets.published import PROTOCOLS, split_by_protocol
from sparsight.datasets.queries import find_queries
from sparsight.datasets.sources import load, scan
from sparsight.datasets.splits import Split, split_by_folders, split_by_shots
from sparsight.datasets.training import choose_training, has_split_folders
from sparsight.datasets.walk import find_images
from sparsight.io.batches import read_images
from sparsight.io.images import read_image
from sparsight.io.phoenix import PhoenixChip, read_phoenix

__all__ = [
    "PROTOCOLS",
    "Dataset",
    "Entry",
    "PhoenixChip",
    "Scene",
    "Split",
    "choose_training",
    "find_images",
    "find_queries",
    "has_split_folders",
    "load",
    "load_boxes",
    "read_image",
    "read_images",
    "read_phoenix",
    "scan",
    "split_by_folders",
    "split_by_protocol",
    "split_by_shots",
]
