"""What DLPack does not tell of each framework, for arrays.cpp. No framework is imported unless the program has done so."""

import sys
from collections.abc import Iterable
from typing import Any

NONE, TORCH, CUPY, OTHER = range(4)
CUDA, CUDA_MANAGED = 2, 13
LEGACY_STREAM = 1

# These let nobody write an array, and do not say so in DLPack.
IMMUTABLE = {"jax", "jaxlib", "tensorflow"}

# A capsule, whether the array is read-only, and the stream on which its values will be ready.
Export = tuple[object, bool, int]


def framework_of(kind: type) -> int:
    bases = {(each.__module__, each.__name__) for each in kind.__mro__}
    if ("torch", "Tensor") in bases:
        return TORCH
    if ("cupy", "ndarray") in bases:
        return CUPY
    return OTHER if hasattr(kind, "__dlpack__") and ("numpy", "generic") not in bases else NONE


class Torch:
    """The quickest way to ask each thing, since a launch asks for every tensor."""

    def __init__(self) -> None:
        torch = sys.modules["torch"]
        self.exchange = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
        self.tensor = torch.Tensor
        self.to_dlpack = torch.utils.dlpack.to_dlpack
        self.is_neg = torch.Tensor.is_neg
        self.is_conj = torch.Tensor.is_conj
        self.forward_ad = torch.autograd.forward_ad
        self.is_grad_enabled = torch.is_grad_enabled
        self.increment_versions = torch._C._increment_version if torch.__version__ >= (2, 5) else self._increment_each

    @staticmethod
    def current_stream(device: int) -> int:
        return int(sys.modules["torch"]._C._cuda_getCurrentRawStream(device))

    @staticmethod
    def _increment_each(tensors: Iterable[object]) -> None:
        for tensor in tensors:
            sys.modules["torch"].autograd.graph.increment_version(tensor)


def cupy_stream(device: int) -> int:
    return int(sys.modules["cupy"].cuda.get_current_stream(device).ptr)


def _torch_stream(device: int) -> int:
    torch = sys.modules.get("torch")
    return Torch.current_stream(device) if torch and torch.cuda.is_initialized() else 0


def current_streams(device: int) -> set[int]:
    return {_torch_stream(device), cupy_stream(device)} if "cupy" in sys.modules else {_torch_stream(device)}


def ambient_stream(device: int) -> int:
    """For a launch whose arrays tell none."""
    return _torch_stream(device) or (cupy_stream(device) if "cupy" in sys.modules else 0)


def stream_number(stream: Any) -> Any:
    if hasattr(stream, "__cuda_stream__"):
        return stream.__cuda_stream__()[1]
    return getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))


def export(array: Any, stream: int | None) -> Export | None:
    """Has the producer order `stream`, or the ambient one, after its own work. None for an array that is not on a GPU."""
    kind, device = array.__dlpack_device__()
    if kind not in (CUDA, CUDA_MANAGED):
        return None
    stream = ambient_stream(device) if stream is None else stream
    read_only = type(array).__module__.partition(".")[0] in IMMUTABLE
    try:
        capsule = array.__dlpack__(stream=stream or LEGACY_STREAM, max_version=(1, 3))
    except TypeError:  # before DLPack 1.0, only the array interface could say that it is read-only
        capsule = array.__dlpack__(stream=stream or LEGACY_STREAM)
        read_only = read_only or getattr(array, "__cuda_array_interface__", {"data": (0, False)})["data"][1]
    return capsule, bool(read_only), stream
