"""A simulated CUDA device: real values on the CPU, a tag on their storage, and CUDA's rules.

It finds tensors on the wrong device. It knows nothing of cuDNN, TF32, CUDA's random numbers,
memory or speed, so a run on it is no run on a GPU.
"""

import sys
from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")
ATTRIBUTES = {"device": CUDA, "is_cuda": True, "is_cpu": False}
# These take sizes or numbers, which may be on any device, and make a CPU tensor.
FACTORIES = {"arange", "empty", "eye", "full", "linspace", "ones", "zeros"}
FACTORIES |= {"rand", "randint", "randn", "randperm"}
CONVERTERS = {"tensor", "as_tensor", "asarray"}
# The result of these lies with their first tensor, wherever the others are.
FIRST_DECIDES = {"copy_", "expand_as", "view_as", "reshape_as", "new_tensor", "tensor_split"}
FIRST_DECIDES |= {"ctc_loss", "_nested_view_from_jagged", "_nested_view_from_buffer"}
UNCHECKED = {"__set__", "_has_compatible_shallow_copy_type", "_parse_to", "backward"}
# Lengths or batch_sizes are the second argument of these, and the second result of the first two.
PACKERS = {"_pack_padded_sequence", "_pad_packed_sequence"}
RNNS = {"lstm", "gru", "rnn_tanh", "rnn_relu"}

# torch's own words.
TWO_DEVICES = (
    "Expected all tensors to be on the same device, but found at least two devices, cuda:0 and cpu!"
)
FILL = "expected self and mask to be on the same device, but got mask on {} and self on {}"
INDEX = "indices should be either on cpu or on the same device as the indexed tensor (cpu)"
LENGTHS = "'lengths' argument should be a 1D CPU int64 tensor, but got 1D cuda:0 Long tensor"
GENERATOR = "Expected a 'cuda' device type for generator but found 'cpu'"
NUMPY = (
    "can't convert cuda:0 device type tensor to numpy. "
    "Use Tensor.cpu() to copy the tensor to host memory first."
)


def tensors_in(value):
    if isinstance(value, Tensor):
        return [value]
    parts = value.values() if isinstance(value, dict) else value
    if isinstance(value, list | tuple | dict):
        return [tensor for part in parts for tensor in tensors_in(part)]
    return []


def storage_of(tensor):
    """Views share it, and so share the device."""
    with torch._C.DisableTorchFunction():
        while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            tensor = torch._C._functorch.get_unwrapped(tensor)
        if tensor.layout != torch.strided:
            tensor = tensor._values if tensor.is_nested else tensor.detach()._values()
        return tensor.untyped_storage()


def on_gpu(tensor):
    return hasattr(storage_of(tensor), "on_simulated_gpu")


def tagged(result):
    for tensor in tensors_in(result):
        storage_of(tensor).on_simulated_gpu = True
    return result


def is_cuda(place):
    if isinstance(place, Tensor):
        return on_gpu(place)
    return isinstance(place, str | torch.device) and torch.device(place).type == "cuda"


def placed(result, source, to_gpu):
    """`result` on the device asked for, as a copy if it shares `source`'s storage on the other."""
    shared = isinstance(source, Tensor) and storage_of(source) is storage_of(result)
    if shared and on_gpu(source) != to_gpu:
        result = result.clone()
    return tagged(result) if to_gpu else result


def for_cpu(argument):
    return CPU if not isinstance(argument, Tensor) and is_cuda(argument) else argument


class SimulatedGpu(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.refusals = []  # kept, because a widget or a grader may catch the error

    def refuse(self, error):
        self.refusals.append(error)
        raise error

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(func, "__name__", "").removesuffix(".default")
        if name in UNCHECKED:
            return func(*args, **kwargs)
        if name == "__get__":
            result, attribute = func(*args), getattr(func.__self__, "__name__", "")
            return ATTRIBUTES.get(attribute, tagged(result)) if on_gpu(args[0]) else result
        if name in ("cpu", "cuda"):
            return placed(args[0], args[0], name == "cuda")
        if name in ("to", "type_as"):
            places = [*args[1:], *kwargs.values(), args[0]]
            place = next(p for p in places if isinstance(p, str | torch.device | Tensor))
            result = func(*map(for_cpu, args), **{k: for_cpu(v) for k, v in kwargs.items()})
            return placed(result, args[0], is_cuda(place))
        if kwargs.get("device") is not None:
            to_gpu = is_cuda(kwargs["device"])
            if to_gpu and kwargs.get("generator"):
                self.refuse(RuntimeError(GENERATOR))
            result = func(*args, **kwargs | {"device": for_cpu(kwargs["device"])})
            return (
                placed(result, args[0] if args else None, to_gpu) if tensors_in(result) else result
            )
        if name in FACTORIES or (name in CONVERTERS and not isinstance(args[0], Tensor)):
            return func(*args, **kwargs)
        to_gpu = self.check(name, list(args), kwargs)
        result = func(*args, **kwargs)
        if to_gpu:
            tagged(result[0] if name in PACKERS else result)
        return result

    def check(self, name, args, kwargs):
        """Raise what CUDA would, and say whether the result lies on the GPU."""
        if name in ("numpy", "__array__"):
            if on_gpu(args[0]) and not kwargs.get("force"):
                self.refuse(TypeError(NUMPY))
            return False
        if name in FIRST_DECIDES:
            return on_gpu(args[0])
        has_lengths = name in PACKERS or (name in RNNS and is_integer_vector(args[1]))
        if has_lengths and on_gpu(args.pop(1)):
            self.refuse(RuntimeError(LENGTHS))
        if name in ("__getitem__", "__setitem__"):
            indices = [index for index in tensors_in(args.pop(1)) if index.ndim]
            if not on_gpu(args[0]) and any(map(on_gpu, indices)):
                self.refuse(RuntimeError(INDEX))
            if not indices:  # a slice is assigned with copy_
                return on_gpu(args[0])
        tensors = tensors_in([args, kwargs])
        if not any(map(on_gpu, tensors)):
            return False
        if any(not on_gpu(tensor) and tensor.ndim for tensor in tensors):
            if name.startswith("masked_fill"):
                self.refuse(
                    RuntimeError(FILL.format(*[CUDA, CPU][:: -1 if on_gpu(args[0]) else 1]))
                )
            self.refuse(RuntimeError(TWO_DEVICES))
        return True


def is_integer_vector(value):
    return isinstance(value, Tensor) and not value.is_floating_point()


def is_available():
    """Only for our own code: a library that believed it would call the driver."""
    return sys._getframe(1).f_globals["__name__"].partition(".")[0] in ("seqviz", "__main__")


@contextmanager
def simulated_gpu():
    """Within it, "cuda" works and `course.device()` gives it. Yields the errors that it raised."""
    stand_ins = {
        "is_available": is_available,
        "synchronize": lambda device=None: None,
        "get_device_name": lambda device=None: "simulated GPU",
    }
    cudnn = torch.backends.cudnn
    before = cudnn.enabled, cudnn.allow_tf32
    cudnn.enabled = False
    try:
        with patch.multiple(torch.cuda, **stand_ins), SimulatedGpu() as mode:
            yield mode.refusals
    finally:
        cudnn.enabled, cudnn.allow_tf32 = before
