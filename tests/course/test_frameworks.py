import os
import subprocess
import sys

import pytest
import torch

from seqviz import course


def python(code):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    return subprocess.run([sys.executable, "-c", code], env=clean, capture_output=True, text=True)


def test_importing_the_course_loads_no_framework():
    result = python(
        "import sys, seqviz.course\n"
        "print({'torch', 'tensorflow', 'keras', 'matplotlib'} & set(sys.modules))"
    )
    assert result.stdout == "set()\n", result.stderr


def test_the_device_is_a_gpu_only_if_there_is_one():
    assert torch.ones(1, device=course.device()).is_cuda == torch.cuda.is_available()


def test_prepared_tensorflow_starts_silently():
    result = python(
        "import os, seqviz.course\n"
        "seqviz.course.prepare_tensorflow()\n"
        "import tensorflow as tf\n"
        "print(int(next(iter(tf.data.Dataset.range(3, 5)))))\n"
        "print(os.environ['TF_FORCE_GPU_ALLOW_GROWTH'])"
    )
    assert (result.stdout, result.stderr) == ("3\ntrue\n", "")


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("torch", course.device),
        ("tensorflow", course.prepare_tensorflow),
    ],
)
def test_a_missing_framework_gets_its_install_command(name, call, monkeypatch):
    monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ModuleNotFoundError, match=f'-m pip install "{name}>='):
        call()
