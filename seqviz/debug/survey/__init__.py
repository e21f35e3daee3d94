"""What padding costs over a whole data set, and how to batch it for less."""

from .result import Survey, survey

__all__ = ["Survey", "survey"]
