"""CUDA input gives what the same input gives on the CPU: on a simulated GPU, and on a real one."""

import pytest
import torch
from torch.nn.utils.rnn import pack_sequence, pad_sequence

import seqviz as sv

pytestmark = pytest.mark.usefixtures("cuda")
BATCHES = {
    "rows": lambda rows: (rows,),
    "padded": lambda rows: (pad_sequence(rows, batch_first=True),),
    "lengths": lambda rows: (pad_sequence(rows), torch.tensor([2, 4, 3], device=rows[0].device)),
    "packed": lambda rows: (pack_sequence(rows, enforce_sorted=False),),
    "jagged": lambda rows: (torch.nested.nested_tensor(rows, layout=torch.jagged),),
}


def rows_on(device, dtype=torch.float32):
    return [torch.arange(1, 5 * n + 1).reshape(n, 5).to(device, dtype) for n in (2, 4, 3)]


@pytest.mark.parametrize("dtype", [torch.int64, torch.float32, torch.half, torch.bfloat16])
@pytest.mark.parametrize("name", BATCHES)
def test_pictures_are_the_same(name, dtype):
    on_gpu, on_cpu = (BATCHES[name](rows_on(device, dtype)) for device in ("cuda", "cpu"))
    assert str(sv.show(*on_gpu)) == str(sv.show(*on_cpu))
    assert sv.check(*on_gpu).ok


def test_lengths_on_the_gpu_are_noted():
    batch, lengths = BATCHES["lengths"](rows_on("cuda"))
    for report in (sv.check(batch, lengths), sv.check({"x": batch, "lengths": lengths})):
        assert "lengths-on-gpu" in [finding.code for finding in report.findings]


def test_to_tensor_keeps_lengths_on_the_cpu():
    for batch, lengths in (
        sv.to_tensor(rows_on("cuda")),
        sv.to_tensor(rows_on("cpu"), device="cuda"),
    ):
        assert batch.is_cuda and not lengths.is_cuda
        assert torch.equal(batch.cpu(), pad_sequence(rows_on("cpu"), batch_first=True))
