"""TensorRT 10 or later. Written from NVIDIA's documentation, and not yet run on a GPU."""

import weakref
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skyshift.data.text import MAX_SMALL_BYTES, read_text
from skyshift.errors import SkyshiftError
from skyshift.inference.runtimes.network import OUTPUTS, gpu_index, parse_header, unreadable


def libraries(device: str | None) -> tuple[Any, Any]:
    """TensorRT and the CUDA runtime, set to `device`."""
    if (index := gpu_index(device)) is None:
        raise SkyshiftError("--device cpu: TensorRT needs a GPU. Leave the option out.")
    try:
        tensorrt, cuda = import_module("tensorrt"), import_module("cuda.bindings.runtime")
    except ImportError as error:
        raise SkyshiftError(
            f"An engine needs TensorRT and an NVIDIA GPU ({error}). Run: pip install tensorrt "
            "cuda-bindings. On a Jetson, JetPack has the first."
        ) from error
    _checked(cuda.cudaSetDevice(index))
    return tensorrt, cuda


@cache
def logger(tensorrt: Any) -> Any:
    """It must outlive every builder and runtime, so they share one."""
    return tensorrt.Logger(tensorrt.Logger.ERROR)


def sidecar(engine: Path) -> Path:
    return engine.with_name(f"{engine.name}.json")


class EngineNetwork:
    on_gpu = True

    def __init__(self, path: Path, device: str | None) -> None:
        if not sidecar(path).is_file():
            raise unreadable(path, f"{sidecar(path).name} is missing")
        self.header = parse_header(path, read_text(sidecar(path), MAX_SMALL_BYTES))
        tensorrt, self._cuda = libraries(device)
        self._path, self._gpu = path, gpu_index(device)
        self._runtime = tensorrt.Runtime(logger(tensorrt))
        self._engine = self._runtime.deserialize_cuda_engine(path.read_bytes())
        if self._engine is None:
            raise unreadable(path, "an engine needs the GPU and the TensorRT that built it")
        self._context = self._engine.create_execution_context()
        if self._context is None:
            raise SkyshiftError(f"{path}: TensorRT cannot start it. Free some of the GPU's memory.")
        self._buffers: dict[str, _Buffer] = {}

    def run(self, inputs: dict[str, NDArray]) -> list[NDArray]:
        _checked(self._cuda.cudaSetDevice(self._gpu))  # each thread has its own
        copy, way = self._cuda.cudaMemcpy, self._cuda.cudaMemcpyKind
        for name, given in inputs.items():
            if not self._context.set_input_shape(name, given.shape):
                raise SkyshiftError(
                    f"{self._path}: takes no input of {given.shape}. Use a smaller --tile."
                )
            address = self._bind(name, given.nbytes)
            _checked(copy(address, given.ctypes.data, given.nbytes, way.cudaMemcpyHostToDevice))
        outputs = [np.empty(tuple(self._context.get_tensor_shape(n)), np.float32) for n in OUTPUTS]
        addresses = [self._bind(n, host.nbytes) for n, host in zip(OUTPUTS, outputs, strict=True)]
        # Copies on the default stream wait for the network.
        if not self._context.execute_async_v3(0):
            raise SkyshiftError(f"{self._path}: TensorRT could not run it. Export it again here.")
        for host, address in zip(outputs, addresses, strict=True):
            _checked(copy(host.ctypes.data, address, host.nbytes, way.cudaMemcpyDeviceToHost))
        return outputs

    def _bind(self, name: str, size: int) -> int:
        if name not in self._buffers or self._buffers[name].size < size:
            self._buffers[name] = _Buffer(self._cuda, size)
            self._context.set_tensor_address(name, self._buffers[name].address)
        return self._buffers[name].address


class _Buffer:
    def __init__(self, cuda: Any, size: int) -> None:
        self.size, self.address = size, int(_checked(cuda.cudaMalloc(size)))
        weakref.finalize(self, cuda.cudaFree, self.address)


def _checked(result: tuple) -> Any:
    """Every CUDA call returns its status first."""
    if int(result[0]):
        raise SkyshiftError(f"CUDA reports {result[0]!r}. Check the GPU, its driver and --device.")
    return result[-1]
