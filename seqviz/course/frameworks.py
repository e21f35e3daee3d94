"""Start a framework so that a lesson prints the same on every machine, and say where it runs."""

from __future__ import annotations

import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..core.optional import missing, require

# Each sets `version`, `gpus` and `has_cuda`.
_QUESTIONS = {
    "torch": """
import torch
version, has_cuda = torch.__version__, torch.backends.cuda.is_built()
gpus = [torch.cuda.get_device_name()] if torch.cuda.is_available() else []
""",
    "tensorflow": """
import tensorflow as tf
version, has_cuda = tf.__version__, tf.test.is_built_with_cuda()
details = map(tf.config.experimental.get_device_details, tf.config.list_physical_devices("GPU"))
gpus = [gpu.get("device_name", "unnamed") for gpu in details]
""",
}
_ANSWER = """
why_not = "it finds no GPU that it can use" if has_cuda else "this build has no CUDA"
print(f"{version}, on the GPU: {gpus[0]}" if gpus else f"{version}, on the CPU: {why_not}")
"""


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


def describe_setup() -> str:
    """Python's version, and each framework's version and device, or how to install it."""
    with ThreadPoolExecutor() as pool:
        frameworks = list(pool.map(_describe_framework, _QUESTIONS))
    return "\n".join([f"Python {platform.python_version()}", *frameworks])


def _describe_framework(name: str) -> str:
    if advice := missing(name):
        return advice
    # In a process of its own, so that its logs, its memory and a crash stay out of the kernel.
    command = [sys.executable, "-c", _QUESTIONS[name] + _ANSWER]
    asked = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if asked.returncode:
        last_words = asked.stderr.strip().rpartition("\n")[2]
        return f"{name} is installed, but does not start (exit {asked.returncode}). {last_words}"
    return f"{name} {asked.stdout.splitlines()[-1]}"
