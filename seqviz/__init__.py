"""See padding, masks and packing in real PyTorch and TensorFlow batches.

The names in `__all__`, and those of `seqviz.course`, are the whole public API.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api import describe, show
    from .convert import to_tensor
    from .cost import Survey, survey
    from .debug.batches import check
    from .debug.errors import explain
    from .debug.models import probe
    from .debug.report import Finding, Report
    from .explorer import explore
    from .layout import Layout
    from .picture import Picture

# Loaded on first use, so that importing seqviz costs nothing.
_HOMES = {
    "describe": "api",
    "show": "api",
    "to_tensor": "convert",
    "explore": "explorer",
    "check": "debug.batches",
    "probe": "debug.models",
    "explain": "debug.errors",
    "survey": "cost",
    "Layout": "layout",
    "Picture": "picture",
    "Report": "debug.report",
    "Finding": "debug.report",
    "Survey": "cost",
}
__all__ = [
    "Finding",
    "Layout",
    "Picture",
    "Report",
    "Survey",
    "check",
    "describe",
    "explain",
    "explore",
    "probe",
    "show",
    "survey",
    "to_tensor",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'seqviz' has no attribute {name!r}")
    return getattr(_import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
