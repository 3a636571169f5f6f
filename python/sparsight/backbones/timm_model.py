"""Has timm build a whole backbone, and checks that the checkpoint filled it."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import timm
import torch
from torch.nn.modules.module import register_module_module_registration_hook

from sparsight.backbones.catalogue import classifier_keys, pretrained_config
from sparsight.backbones.checkpoint import (
    blaming_checkpoint,
    checkpoint_digest,
    is_batch_counter,
    read_checkpoint,
)
from sparsight.backbones.source import Source


def load_model(name: str, size: tuple[int, int] | None, source: Source) -> tuple[Any, str]:
    """The backbone, and the digest of its checkpoint less the classifier."""
    options: dict[str, Any] = {"img_size": size} if pretrained_config(name).fixed_input_size else {}
    overlay = {"file": source.path, "custom_load": False}
    unused = classifier_keys(name)
    with blaming_checkpoint(name, source):
        digest = checkpoint_digest(
            {key: value for key, value in read_checkpoint(source).items() if key not in unused}
        )
        # timm reads the file again, since it renames and resamples tensors only as it builds.
        with _checking_keys(unused):
            model = timm.create_model(
                name, pretrained=True, pretrained_cfg_overlay=overlay, **options
            )
    return model, digest


@contextmanager
def _checking_keys(unused: set[str]) -> Iterator[None]:
    """Check the keys of the state dict that timm loads into a model built on this thread.

    For some backbones timm ignores what did not match, and it offers no way to ask. So every module
    gets a hook as it is given a child, which is before timm loads anything.
    """
    thread, hooked = threading.get_ident(), set()

    def check(module: Any, keys: Any) -> None:
        if hasattr(module, "pretrained_cfg"):  # timm marks the whole model so.
            _require_own_keys(module, set(keys.missing_keys) - unused, keys.unexpected_keys)

    def add_check(parent: torch.nn.Module, *_: object) -> None:
        if threading.get_ident() == thread and parent not in hooked:
            hooked.add(parent)
            hooks.enter_context(parent.register_load_state_dict_post_hook(check))

    with ExitStack() as hooks, register_module_module_registration_hook(add_check):
        yield


def _require_own_keys(model: torch.nn.Module, missing: set[str], unexpected: list[str]) -> None:
    """Refuse a checkpoint that lacks layers of the model, or belongs to a deeper one.

    Other extra tensors are harmless: published files hold auxiliary classifiers and unused layers.
    """
    # Self-supervised ConvNeXt and DaViT are published without this layer; it starts as identity.
    lacking = [
        key for key in missing if not (key.startswith("head.norm.") or is_batch_counter(key))
    ]
    if lacking:
        raise ValueError(f"it lacks {len(lacking)} of the tensors, such as {min(lacking)}")
    modules = {name for name, _ in model.named_modules(remove_duplicate=False)}
    for key in unexpected:
        parts = key.split(".")
        for depth, part in enumerate(parts):
            parent = ".".join(parts[:depth])
            if part.isdigit() and f"{parent}.0" in modules and f"{parent}.{part}" not in modules:
                raise ValueError(f"it has {key}, so it is a deeper backbone's")
