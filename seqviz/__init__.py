"""See padding, masks and packing in real PyTorch and TensorFlow batches.

The names in `__all__`, and those of `seqviz.course`, are the whole public API.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .core.layout import Layout
    from .core.reading import describe
    from .core.to_tensor import to_tensor
    from .debug.check import check
    from .debug.explain import explain
    from .debug.probe import probe
    from .debug.report import Finding, Report
    from .debug.survey import Survey, survey
    from .debug.visibility.attention import attention
    from .debug.visibility.influence import influence
    from .drawing.picture import Picture
    from .drawing.show import show
    from .widgets.explore import explore

# Loaded on first use, so that importing seqviz costs nothing.
_HOMES = {
    "describe": "core.reading",
    "show": "drawing.show",
    "to_tensor": "core.to_tensor",
    "explore": "widgets.explore",
    "check": "debug.check",
    "probe": "debug.probe",
    "explain": "debug.explain",
    "attention": "debug.visibility.attention",
    "influence": "debug.visibility.influence",
    "survey": "debug.survey",
    "Layout": "core.layout",
    "Picture": "drawing.picture",
    "Report": "debug.report",
    "Finding": "debug.report",
    "Survey": "debug.survey",
}
__all__ = [
    "Finding",
    "Layout",
    "Picture",
    "Report",
    "Survey",
    "attention",
    "check",
    "describe",
    "explain",
    "explore",
    "influence",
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
