"""What the lessons need besides the frameworks: a device, real data and an exercise checker."""

from .datasets import sentence_lengths, vowels
from .frameworks import device, prepare_tensorflow
from .grading import grade

__all__ = ["device", "grade", "prepare_tensorflow", "sentence_lengths", "vowels"]
