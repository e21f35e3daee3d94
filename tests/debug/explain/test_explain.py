"""Every mistake is raised for real, recognised, and cured by the code that explain prints."""

import re
from pathlib import Path

import pytest
import torch

import seqviz as sv
from seqviz.debug.explain import holds, rules
from tests.debug.explain.explain_cases import CASES, SETUPS, machine_for, raised
from tests.simulated_lessons import moved

pytestmark = pytest.mark.filterwarnings("ignore")
KNOWN = [case for case in CASES if case[1] != "unrelated"]
TORCH = [case for case in KNOWN if case[0] in ("torch", "transformers")]
ONE_OF_EACH = list({case[1]: case for case in reversed(TORCH)}.values())
GUIDE = (Path(__file__).parents[3] / "docs/troubleshooting.md").read_text(encoding="utf-8")


# Where a wrong fix would also run, what must be true afterwards.
SEES_ONLY_REAL_KEYS = "((weights > 0) == mask[:, None]).all()"
WEIGHS_ONLY_REAL_KEYS = "((scores.float().softmax(-1).view(3, -1, 4) > 0) == mask[:, None]).all()"
CURED = {
    "gather-last-step": "last.shape == (3, 5) and last.all()",
    "positions-too-few": "x.size(1) == lengths.max() == 3",
    "padding-mask-dtype": SEES_ONLY_REAL_KEYS,
    "mask-not-a-tensor": SEES_ONLY_REAL_KEYS,
    "mask-keyword": SEES_ONLY_REAL_KEYS,
    "attention-batch-first": SEES_ONLY_REAL_KEYS,
    "padding-mask-shape": SEES_ONLY_REAL_KEYS,
    "padding-mask-misplaced": SEES_ONLY_REAL_KEYS,
    "mask-query-axis": WEIGHS_ONLY_REAL_KEYS,
    "mask-fill": WEIGHS_ONLY_REAL_KEYS,
    "packed-last-step": "torch.allclose(last[0], rnn(rows[0])[0][-1], atol=1e-6)",
    "length-as-index": "last.shape == (3, 5) and last.all()",
    "lengths-broadcast": "torch.equal(mean.cpu(), torch.ones(3, 5))",
    "unpack-narrower": "out.shape == x.shape",
    "pack-batch-first": "pad_packed_sequence(packed, True)[0].equal(x)",
    "pack-unsorted": "pad_packed_sequence(packed, True)[0].equal(x)",
    "time-not-first": "x.shape[1] == max(row.shape[-1] for row in rows)",
    "ragged-rows": "all(np.array_equal(x[i, : lengths[i]], row) for i, row in enumerate(rows))",
    "ragged-numpy": "all(np.array_equal(x[i, : lengths[i]], row) for i, row in enumerate(rows))",
    "embedding-range": "out.grad_fn.next_functions[0][0].variable.shape[0] == vocab_size",
    "loss-pad-label": "torch.equal(labels == -100, padding)",
    "labels-ragged": "torch.equal(labels.cpu() == -100, padding.cpu())",
    "collator-labels": "torch.equal(next(iter(batches))['labels'] == -100, padding.cpu())",
    "tokenizer-pad-token": "batch['labels'].tolist() == [[1, 0, -100, -100], [1, 2, 1, 0]]",
    "mask-device": "mask.is_cuda and mask.sum(1).tolist() == torch.as_tensor(lengths).tolist()",
    "keras-cudnn-padding": "not check_for_cudnn(x.any(-1))",
    "tf-batch-ragged": "next(iter(batches)).shape == (4, 4)",
}


def apply_fix(report, names):
    printed = re.findall(r"^    (.*)", report.findings[0].fix, flags=re.MULTILINE)
    assert printed
    exec("\n".join(printed), names)
    assert list(names.get("batches", [None]))  # loaders and datasets fail only when read
    assert eval(CURED.get(report.findings[0].code, "True"), names)


def data_among(names):
    kinds = torch.Tensor | torch.nn.Module | list | tuple | dict | int
    return {name: x for name, x in names.items() if isinstance(x, kinds) and name[0] != "_"}


def fail(framework, mistake, tmp_path):
    pytest.importorskip(framework.replace("cuda", "torch"))
    if "pandas" in mistake:
        pytest.importorskip("pandas")
    return raised(framework, mistake, tmp_path / "records")


@pytest.mark.parametrize(("framework", "code", "mistake"), KNOWN)
def test_names_the_cause_and_prints_a_fix_that_works(framework, code, mistake, tmp_path):
    with machine_for(framework):
        error, names = fail(framework, mistake, tmp_path)
        report = sv.explain(error)
        assert [(f.code, f.level) for f in report.findings] == [(code, "error")], error
        assert not report.ok
        apply_fix(report, names)


@pytest.mark.parametrize(("framework", "code", "mistake"), ONE_OF_EACH)
def test_a_fix_works_with_the_batch_and_the_layers_on_a_gpu(
    framework, code, mistake, tmp_path, cuda
):
    error, names = fail(framework, mistake, tmp_path)
    report = sv.explain(error)
    assert report.findings[0].code == code
    apply_fix(report, names | moved(data_among(names), "cuda"))


@pytest.mark.parametrize(("framework", "code", "mistake"), ONE_OF_EACH)
def test_reads_a_functions_variables_as_it_does_a_notebooks(framework, code, mistake, tmp_path):
    pytest.importorskip(framework)
    exec(SETUPS[framework], names := {})
    own = data_among(names)
    exec(f"def step({', '.join(own)}):\n    {mistake}", names)
    with pytest.raises(Exception) as caught:
        names["step"](**own)
    assert [finding.code for finding in sv.explain(caught.value).findings] == [code]


@pytest.mark.parametrize(("framework", "_", "mistake"), [c for c in CASES if c not in KNOWN])
def test_says_nothing_about_other_errors(framework, _, mistake, tmp_path):
    report = sv.explain(fail(framework, mistake, tmp_path)[0])
    assert report.findings == ()


@pytest.mark.parametrize(
    ("framework", "mistake", "words", "rows", "drawn"),
    [
        ("torch", "torch.tensor(lists)", "lists has 3 rows, of lengths [2, 4, 1]", (), True),
        ("torch", "torch.tensor([[4, 9, 2], [6]])", "2 rows, of lengths [3, 1]", (), True),
        ("torch", "a, b, _ = rows; torch.stack([a, b])", "lengths [2, 4]", (), True),
        ("torch", "list(DataLoader([(r, 1) for r in rows], 3))", "lengths [2, 4, 1]", (), True),
        ("torch", "pad_sequence([zeros(2, 3), zeros(3, 2)])", "[(2,), (3,)]", (1,), False),
        ("torch", "pack_padded_sequence(x, lengths, True)", "row 1 is longer", (1,), True),
        ("torch", "pack(x, [0, 4, 1])", "lengths are [0, 4, 1]", (0,), True),
        ("torch", "pack(x, [2, -1, 4])", "lengths are [2, -1, 4]", (1,), False),
        ("torch", "pack_padded_sequence(x, [4, 2, 1])", "fit with batch_first=True", (), True),
        ("torch", "pack(x, [2, 4, 1, 1, 1])", "3 rows, but there are 5 lengths", (), False),
        ("torch", "rnn(pack(x, [2, 5, 3]))", "[2, 5, 3] promise 10 steps", (), False),
        ("torch", "layer(packed)", "data has shape (7, 5)", (), True),
        ("torch", "gru(packed, zeros(3, 1, 6))", "need shape (1, 3, 6)", (), False),
        ("torch", "rnn(ids.float())", "float32 tensor of shape (3, 4).", (), False),
        ("torch", "embedding(ids - 1)", "0 to 9, but the batch holds [-1]", (0, 2), True),
        ("torch", "attention(x, x, x, key_padding_mask=padding.T)", "need (3, 4)", (), False),
        ("transformers", "Padding(padder())(dataset)", "labels have lengths [2, 4, 1]", (), False),
        ("tensorflow", "tf.constant(lists)", "lengths [2, 4, 1]", (), True),
        ("tensorflow", "ds.padded_batch(3, [])", "shape=(None,), dtype=tf.int64", (), False),
        ("tensorflow", "parse(record, None, {'b': spec[key]})", "'beats' (length 2", (), True),
        ("tensorflow", "layers.GRU(2, name='g')(x[0])", "'g' is a float32 tensor", (), False),
    ],
)
def test_quotes_and_draws_the_users_own_batch(framework, mistake, words, rows, drawn, tmp_path):
    report = sv.explain(fail(framework, mistake, tmp_path)[0])
    assert words in report.findings[0].message
    assert report.findings[0].rows == rows
    assert ("image/png" in report._repr_mimebundle_()[0]) == drawn


@pytest.mark.parametrize(
    ("framework", "mistake", "headline"),
    [
        ("torch", "list(DataLoader(rows, 3, num_workers=1))", "RuntimeError: stack expects each"),
        ("tensorflow", "list(ds.batch(3))", "InvalidArgumentError: Cannot "),
        ("tensorflow", "tf.function(lambda: next(iter(ds.batch(3))))()", "Error: Cannot "),
    ],
)
def test_the_headline_is_the_error_without_its_wrapping(framework, mistake, headline, tmp_path):
    first_line = str(sv.explain(fail(framework, mistake, tmp_path)[0])).split("\n")[0]
    assert headline in first_line
    assert len(re.findall(r"\[\d", first_line)) == 2, "both shapes are quoted"


@pytest.mark.gpu
@pytest.mark.parametrize(("code", "mistake"), [case[1:] for case in KNOWN if case[0] == "cuda"])
def test_a_real_gpu_fails_as_the_simulation_does(code, mistake, tmp_path):
    report = sv.explain(fail("torch", mistake, tmp_path)[0])
    assert [finding.code for finding in report.findings] == [code]


def test_says_where_each_tensor_is(cuda, tmp_path):
    report = sv.explain(fail("torch", "x = x.cuda(); x * mask[..., None]", tmp_path)[0])
    assert "x is on cuda:0; mask is on cpu" in report.findings[0].message


def test_every_rule_has_a_case():
    assert {rule.code for rule in rules()} == {code for _, code, _ in KNOWN}


@pytest.mark.parametrize("rule", rules(), ids=lambda rule: rule.code)
def test_the_guide_quotes_the_error_and_gives_the_same_fix(rule):
    section = GUIDE.split(f'<a id="{rule.code}"></a>\n\n### {rule.title}\n')[1].split("\n#")[0]
    quoted = re.findall(r"^- `.*", section, flags=re.MULTILINE)
    for wording in (w for w in (*rule.says, *rule.proof) if len(w) > 30):
        assert any(holds(line, [wording]) for line in quoted), wording
    fix = [f"(#{rule.fix_of})"] if rule.fix_of else [rule.fix, rule.example.strip()]
    for part in (rule.cause, *fix):
        assert part in section


def test_the_guide_has_no_other_entries():
    assert re.findall(r"^### (.*)", GUIDE, flags=re.MULTILINE) == [rule.title for rule in rules()]


def test_a_notebook_gets_wrapped_prose_and_whole_code():
    with pytest.raises(RuntimeError) as caught:
        torch.nn.utils.rnn.pack_padded_sequence(torch.ones(4, 3, 2), [2, 4, 1])
    report = sv.explain(caught.value)
    plain, shown = report._words().split("\n"), report._notebook_words().split("\n")
    code = [line for line in plain if line.startswith("    ")]
    assert code and set(code) <= set(shown)
    assert max(len(line) for line in shown if line not in code) <= 88 < max(map(len, plain))
    assert " ".join(shown).split() == " ".join(plain).split()
