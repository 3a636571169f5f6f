"""Downloads a backbone's published weights."""

from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.utils import EntryNotFoundError

from sparsight.backbones.catalogue import pretrained_config
from sparsight.backbones.source import Source


def download(name: str, revision: str | None) -> Source:
    """The published weights at a commit of the hub, by default the newest."""
    source = _download_once(name, revision)
    if Path(source.path).is_file():
        return source
    _download_once.cache_clear()  # The hub's cache was emptied while this process ran.
    return _download_once(name, revision)


@cache
def _download_once(name: str, revision: str | None) -> Source:
    config = pretrained_config(name)
    if not (config.hf_hub_id or config.url):
        raise OSError(f"{name} has no published weights; pass weights=FILE (--weights FILE)")
    try:
        return _from_hub(config, revision) if config.hf_hub_id else _from_url(config.url)
    except MemoryError:
        raise
    except Exception as error:  # The hub's client raises many kinds of error.
        wanted = name if revision is None else f"{name} at revision {revision}"
        page = f"model.safetensors from https://huggingface.co/{config.hf_hub_id}"
        raise OSError(
            f"the weights of {wanted} could not be downloaded ({type(error).__name__}). Get "
            f"{page if config.hf_hub_id else config.url} and pass it as weights=FILE "
            "(--weights FILE), or name another backbone (--backbone NAME)"
        ) from error


def _from_hub(config: Any, revision: str | None) -> Source:
    """Like timm, prefer the safetensors file to the pickle."""
    pickled = config.hf_hub_filename or "pytorch_model.bin"
    safe = pickled.replace("pytorch_model.bin", "model.safetensors")
    try:
        path = hf_hub_download(config.hf_hub_id, safe, revision=revision)
    except EntryNotFoundError:
        path = hf_hub_download(config.hf_hub_id, pickled, revision=revision)
    # The hub's cache keeps each file as snapshots/COMMIT/NAME.
    return Source(path, downloaded=True, revision=Path(path).parent.name)


def _from_url(url: str) -> Source:
    """A few backbones are not on the hub. They go where timm and torch keep such downloads."""
    path = Path(torch.hub.get_dir(), "checkpoints", Path(urlparse(url).path).name)
    if not path.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(url, str(path), progress=False)
    return Source(str(path), downloaded=True)
