"""JAX arrays."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from . import arrays
from .arrays import every, take
from .containers import Container, Padded

__all__ = ["every", "take"]


def owns(value: Any) -> bool:
    import jax

    return isinstance(value, jax.Array)


def is_array(value: Any) -> bool:
    return isinstance(value.dtype, np.dtype)  # a random key is not


def unwrap(value: Any) -> Container | None:
    return Padded(_concrete(value), _keras_mask(value)) if is_array(value) else None


def _keras_mask(value: Any) -> Any:
    """Keras keeps the mask in a table of its own if the array takes no attribute."""
    keras = sys.modules.get("keras.src.backend")
    return keras.get_keras_mask(value) if keras else getattr(value, "_keras_mask", None)


def _concrete(value: Any) -> Any:
    import jax

    if isinstance(value, jax.core.Tracer):
        raise TypeError(
            f"This JAX array of shape {value.shape} is being traced and holds no values.\n"
            "Pass a real batch, outside jax.jit, jax.vmap and jax.grad."
        )
    return value


def to_numpy(value: Any) -> np.ndarray:
    return arrays.to_numpy(_concrete(value))


def uses_tf32(array: Any) -> bool:
    import jax

    exact = jax.config.jax_default_matmul_precision in ("highest", "float32")
    return not exact and any(device.platform != "cpu" for device in _concrete(array).devices())


def like(template: Any, values: np.ndarray, cast: bool) -> Any:
    import jax

    array = jax.numpy.array(values, template.dtype if cast else None)
    return jax.device_put(array, min(template.devices(), key=lambda device: device.id))
