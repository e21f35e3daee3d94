"""The lessons on a simulated GPU, and the simulation's own rules. For one lesson, add `-k 03_`."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nbformat
import pytest
import torch
from nbformat.v4 import new_code_cell, new_markdown_cell

from tests.simulated_lessons import faults_of

LESSONS = {
    path.stem: nbformat.read(path, as_version=4).cells
    for path in sorted((Path(__file__).parents[1] / "notebooks").glob("[0-9][0-9]_*.ipynb"))
}
TORCH_LESSONS = [
    name
    for name, cells in LESSONS.items()
    if any(re.search(r"^(import|from) torch", cell.source, re.MULTILINE) for cell in cells)
]


@pytest.fixture(scope="module")
def fault_in():
    """One process for all lessons: they import once, and their seeds and settings stay there."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield lambda cells: pool.submit(faults_of, cells).result()


@pytest.mark.parametrize("name", TORCH_LESSONS)
def test_a_lesson_and_its_solutions_keep_their_tensors_together(name, fault_in):
    if fault := fault_in(LESSONS[name]):
        pytest.fail(fault, pytrace=False)


def test_a_lesson_fails_when_its_layers_are_not_moved(fault_in):
    cells = next(cells for name, cells in LESSONS.items() if name.startswith("03_"))
    move = re.compile(r"(nn\.(?:LSTM|GRU)\(.*\))\.to\(device\)")
    first = next(i for i, c in enumerate(cells) if c.cell_type == "code" and move.search(c.source))
    spoilt = new_code_cell(move.sub(r"\1", cells[first].source, count=1))
    assert "same device" in fault_in([*cells[:first], spoilt, *cells[first + 1 :]])


def test_a_solution_fails_when_it_builds_its_mask_on_the_cpu(fault_in):
    def exercise(lengths):
        solution = (
            "def mean(x, lengths):\n"
            f"    lengths = {lengths}[:, None]\n"
            "    mask = torch.arange(x.shape[1], device=lengths.device) < lengths\n"
            "    return x.masked_fill(~mask[..., None], 0).sum(1) / lengths\n"
        )
        return [
            new_code_cell("import torch\nfrom seqviz import course"),
            new_code_cell('mean = ...\ncourse.grade("01/mean", mean)'),
            new_markdown_cell(f"<summary>Solution</summary>\n```python\n{solution}```"),
        ]

    assert fault_in(exercise("lengths.to(x.device)")) == ""
    assert "same device" in fault_in(exercise("lengths"))


def test_an_error_that_a_widget_catches_still_counts(fault_in):
    caught = "import torch\ntry:\n    torch.ones(2).cuda().numpy()\nexcept TypeError:\n    pass"
    assert "Tensor.cpu()" in fault_in([new_code_cell(caught)])


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("gpu * 2", "cuda"),
        ("gpu * cpu.sum()", "cuda"),
        ("gpu[cpu.long()]", "cuda"),
        ("gpu[1:].T.clone()", "cuda"),
        ("gpu.cpu() + cpu", "cpu"),
        ("gpu.to(cpu)", "cpu"),
        ("cpu.type_as(gpu)", "cuda"),
        ("(cpu.to('cuda'), cpu)[1]", "cpu"),
        ("cpu.copy_(gpu)", "cpu"),
        ("gpu.new_zeros(2)", "cuda"),
        ("torch.as_tensor(gpu)", "cuda"),
        ("torch.as_tensor(gpu, device='cpu')", "cpu"),
        ("torch.tensor([gpu[0], gpu[1]])", "cpu"),
        ("torch.arange(gpu.max())", "cpu"),
        ("torch.nn.Linear(2, 2).cuda()(gpu)", "cuda"),
        ("torch.nested.nested_tensor([gpu, gpu[1:]], layout=torch.jagged).values()", "cuda"),
        ("torch.vmap(torch.mul)(gpu, gpu)", "cuda"),
        ("pack_padded_sequence(gpu[:, None], [2]).batch_sizes", "cpu"),
        ("pad_packed_sequence(pack_padded_sequence(gpu[:, None], [2], False, False))[0]", "cuda"),
        ("pad_packed_sequence(pack_padded_sequence(gpu[:, None], [2], False, False))[1]", "cpu"),
        ("gpu + cpu", RuntimeError),
        ("gpu.masked_fill(cpu > 0, 0)", RuntimeError),
        ("cpu[gpu.long()]", RuntimeError),
        ("torch.cat([cpu, gpu])", RuntimeError),
        ("torch.nn.GRU(2, 2)(gpu[None])", RuntimeError),
        ("torch.randn(2, device='cuda', generator=torch.Generator())", RuntimeError),
        ("pack_padded_sequence(gpu[:, None], gpu.long()[:1])", RuntimeError),
        ("gpu.numpy()", TypeError),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_the_simulation_keeps_cudas_rules(expression, expected, cuda):
    names = {"torch": torch, "cpu": torch.ones(2), "gpu": torch.ones(2).cuda()}
    names |= vars(torch.nn.utils.rnn)
    if isinstance(expected, str):
        assert eval(expression, names).device.type == expected
    else:
        with pytest.raises(expected, match=r"cpu|CPU"):
            eval(expression, names)
