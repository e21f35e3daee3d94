"""What the lessons need besides the frameworks: a device, real data, widgets and a checker."""

from .datasets import sentence_lengths, vowels
from .frameworks import describe_setup, device, prepare_tensorflow
from .grading import grade
from .play import play

__all__ = [
    "describe_setup",
    "device",
    "grade",
    "play",
    "prepare_tensorflow",
    "sentence_lengths",
    "vowels",
]
