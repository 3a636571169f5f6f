"""A fitted model on its way to the workers."""

import io
import pickle
import threading
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import cloudpickle
from distributed import WorkerPlugin

from sparsight.cluster.threads import one_thread
from sparsight.features import DeepFeatures

_opening = threading.Lock()


class Parcel(WorkerPlugin):
    """A function that travels as bytes, is unpacked once in each process, and runs on one thread.

    A backbone's weights stay behind: each worker loads its own, and checks that they are the same.
    """

    def __init__(self, function: Callable[[Any], Any]):
        file = io.BytesIO()
        packer = _Packer(file)
        packer.dump(function)
        # One pickler, so that these are the very objects within the function when unpacked.
        packer.dump([(own, own.identify()) for own in packer.networks])
        self._content, self._version = file.getvalue(), version("sparsight")
        self._function: Callable[[Any], Any] | None = None

    def __call__(self, item: Any) -> Any:
        with one_thread():
            with _opening:
                function = self._function = self._function or self._open()
            return function(item)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_function": None}

    def __sizeof__(self) -> int:
        return len(self._content)

    def _open(self) -> Callable[[Any], Any]:
        if (installed := version("sparsight")) != self._version:
            raise ValueError(f"a worker has sparsight {installed}, but the client {self._version}")
        unpacker = pickle.Unpickler(io.BytesIO(self._content))
        function = unpacker.load()
        for network, identity in unpacker.load():
            network.set_params(weights=identity.file, revision=identity.revision)
            if network.identify().digest != identity.digest:
                raise ValueError(
                    f"a worker finds other weights for {network.backbone} in "
                    f"{identity.file or 'the hub'} than the client does"
                )
        return function


class _Packer(cloudpickle.Pickler):
    """Notes the networks that it meets."""

    def __init__(self, file: io.BytesIO):
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.networks: list[DeepFeatures] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, DeepFeatures):
            self.networks.append(value)
        return super().reducer_override(value)
