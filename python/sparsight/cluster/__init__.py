"""Labelling images on a Dask cluster. Needs the ``cluster`` extra."""

from importlib.util import find_spec

if not all(map(find_spec, ("dask", "distributed"))):
    raise ImportError('a cluster needs Dask; in the source folder, pip install ".[cluster]"')

from sparsight.cluster.arrays import map_model
from sparsight.cluster.connection import Cluster
from sparsight.cluster.scenes import detect_on

__all__ = ["Cluster", "detect_on", "map_model"]
