"""Start a framework so that a lesson prints the same on every machine."""

from __future__ import annotations

import os
from typing import Any

from ..core.optional import require


def device() -> Any:
    """The `torch.device` to work on: a CUDA GPU if there is one, else the CPU.

    On a GPU this also turns off cuDNN's TF32, which moves an RNN's third decimal.
    """
    torch = require("torch")
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.backends.cudnn.allow_tf32 = False
    return torch.device("cuda")


def prepare_tensorflow() -> None:
    """Call before `import tensorflow`: no log noise, no TF32, and GPU memory only as needed.

    Environment variables that you have set yourself are kept.
    """
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # its notice ignores the log level
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    require("tensorflow").config.experimental.enable_tensor_float_32_execution(False)
