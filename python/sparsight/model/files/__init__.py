"""Model files. docs/model-format.md describes them."""

from sparsight.model.files.container import interpreting
from sparsight.model.files.storage import read_model, write_model

__all__ = ["interpreting", "read_model", "write_model"]
