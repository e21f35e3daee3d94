import os
import re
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


def test_the_setup_names_each_device_in_silence_and_loads_no_framework():
    result = python(
        "import sys\n"
        "from seqviz.course import describe_setup\n"
        "print(describe_setup())\n"
        "print({'torch', 'tensorflow'} & set(sys.modules))"
    )
    _, torch_line, tensorflow_line, loaded = result.stdout.splitlines()
    where = "GPU" if course.device().type == "cuda" else "CPU"
    assert torch_line.startswith(f"torch {torch.__version__}, on the {where}: ")
    assert re.fullmatch(r"tensorflow 2\.\d+\S*, on the [CG]PU: .+", tensorflow_line)
    assert (loaded, result.stderr) == ("set()", "")


def test_the_setup_says_what_is_missing_or_broken(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    (tmp_path / "torch.py").write_text("raise OSError('libcudnn.so.9 is gone')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    text = course.describe_setup()

    assert "torch is installed, but does not start (exit 1). OSError: libcudnn.so.9" in text
    assert "tensorflow is not installed" in text
