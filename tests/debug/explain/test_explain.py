"""Every mistake is raised for real, recognised, and cured by any code that explain prints."""

import re
from pathlib import Path

import numpy as np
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

WITH_CODE = {rule.code for rule in rules() if rule.example}


def on_cpu(values):
    return np.asarray(values.detach().cpu() if torch.is_tensor(values) else values)


def holds_the_rows(x, rows):
    """Each row as it was, and then zeros."""
    assert on_cpu(x).shape[:2] == (len(rows), max(map(len, rows)))
    for padded, row in zip(on_cpu(x), rows, strict=True):
        np.testing.assert_allclose(padded[: len(row)], on_cpu(row), atol=1e-6)
        assert not padded[len(row) :].any()


def padded_rows(names):
    holds_the_rows(names["x"], names["rows"])


def padded_with_lengths(names):
    padded_rows(names)
    assert names["lengths"].tolist() == [len(row) for row in names["rows"]]


def padded_along_time(names):
    holds_the_rows(names["x"], [on_cpu(row).T for row in names["rows"]])


def unpacked(names):
    holds_the_rows(names["x"], torch.nn.utils.rnn.unpack_sequence(names["packed"]))


def spelled_again(names):
    words = {number: word for word, number in names["vocab"].items()}
    assert [[words[n] for n in row if n] for row in names["x"].tolist()] == names["rows"]
    assert names["x"].dtype == torch.long


def outputs_of_each_row_alone(names):
    holds_the_rows(names["out"], [names["rnn"](row)[0] for row in names["rows"]])


def final_states_of_each_row_alone(names):
    size = names["rnn"].hidden_size
    for last, row in zip(names["last"], names["rows"], strict=True):
        out = on_cpu(names["rnn"](row)[0])  # the backward direction ends at step 0
        np.testing.assert_allclose(on_cpu(last), [*out[-1, :size], *out[0, size:]], atol=1e-6)


def layer_on_each_row(names):
    out = torch.nn.utils.rnn.pad_packed_sequence(names["packed"], batch_first=True)[0]
    holds_the_rows(out, [names["layer"](row) for row in names["rows"]])


def one_padded_batch(names):
    (batch,) = names["batches"]
    holds_the_rows(batch, names["rows"])


def every_part_is_padded(names):
    flatten, (batch,) = names["tf"].nest.flatten, names["batches"]
    parts = zip(*map(flatten, names["ds"]), strict=True)
    for padded, rows in zip(flatten(batch), parts, strict=True):
        if rows[0].ndim:
            holds_the_rows(padded, rows)
        else:
            assert np.array_equal(padded, rows)


def sparse_rows_are_padded(names):
    (batch,) = names["batches"]
    holds_the_rows(names["tf"].nest.flatten(batch)[0], [range(n) for n in range(1, 5)])


def the_record_is_read(names):
    assert list(names["batches"].as_numpy_iterator()) == [names["record"]]


# For each rule that prints code, what must hold once it has run.
ORACLES = {
    "pad-given-packed": unpacked,
    "pad-not-tensors": padded_rows,
    "object-array": padded_rows,
    "time-not-first": padded_along_time,
    "packed-read-only": layer_on_each_row,
    "packed-by-hand": layer_on_each_row,
    "unpack-not-packed": outputs_of_each_row_alone,
    "packed-last-step": final_states_of_each_row_alone,
    "rows-of-text": spelled_again,
    "ragged-rows": padded_with_lengths,
    "ragged-numpy": padded_with_lengths,
    "keras-ragged": padded_rows,
    "tf-object-array": padded_rows,
    "tf-ragged-rows": one_padded_batch,
    "tf-pad-sparse": sparse_rows_are_padded,
    "tf-part-rank": every_part_is_padded,
    "tf-unknown-rank": every_part_is_padded,
    "record-compression": the_record_is_read,
}


def apply_fix(report, names):
    (finding,) = report.findings
    printed = re.findall(r"^    (.*)", finding.fix, flags=re.MULTILINE)
    assert bool(printed) == (finding.code in ORACLES)
    if printed:
        if "dtype" in finding.fix:  # the reader picks it, as the words say
            are_ids = all(on_cpu(row).dtype.kind == "i" for row in names["rows"] if len(row))
            kinds = ("int32", "float32") if "tf" in names else (torch.long, torch.float32)
            names["dtype"] = kinds[not are_ids]
        names.pop("sv", None)
        exec("\n".join(printed), names)
        ORACLES[finding.code](names)


def data_among(names):
    kinds = torch.Tensor | torch.nn.Module | list | tuple | dict | int
    return {name: x for name, x in names.items() if isinstance(x, kinds) and name[0] != "_"}


def fail(framework, mistake, tmp_path):
    pytest.importorskip(framework.replace("cuda", "torch"))
    if "pandas" in mistake:
        pytest.importorskip("pandas")
    return raised(framework, mistake, tmp_path / "records")


@pytest.mark.parametrize(("framework", "code", "mistake"), KNOWN)
def test_names_the_cause_and_prints_only_code_that_is_right(framework, code, mistake, tmp_path):
    with machine_for(framework):
        error, names = fail(framework, mistake, tmp_path)
        report = sv.explain(error)
        assert [(f.code, f.level) for f in report.findings] == [(code, "error")], error
        assert not report.ok
        apply_fix(report, names)


@pytest.mark.parametrize(
    ("framework", "code", "mistake"), [case for case in ONE_OF_EACH if case[1] in WITH_CODE]
)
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
        ("torch", "pack(x, [2, 4, 1, 1, 1])", "int64 tensor of shape (5,)", (), False),
        ("torch", "rnn(pack(x, [2, 5, 3]))", "[2, 5, 3] promise 10 steps", (), False),
        ("torch", "layer(packed)", "data has shape (7, 5)", (), True),
        ("torch", "gru(packed, zeros(3, 1, 6))", "need shape (1, 3, 6)", (), False),
        ("torch", "rnn(ids.float())", "float32 tensor of shape (3, 4).", (), False),
        ("torch", "embedding(ids - 1)", "0 to 9, but the batch holds [-1]", (0, 2), True),
        ("torch", "attention(x, x, x, key_padding_mask=padding.T)", "need (3, 4)", (), False),
        ("transformers", "Padding(padder())(dataset)", "labels have lengths [2, 4, 1]", (), False),
        ("tensorflow", "tf.constant(lists)", "lengths [2, 4, 1]", (), True),
        ("tensorflow", "ds.padded_batch(3, [])", "shape=(None,), dtype=tf.int64", (), False),
        ("tensorflow", "parse(record, None, {'b': spec[key]})", "lists are ['beats']", (), True),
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


def test_no_fix_brings_seqviz_into_the_users_code():
    assert [rule.code for rule in rules() if "sv." in rule.fix + rule.example] == []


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
    with pytest.raises(ValueError) as caught:
        torch.tensor([[4, 9], [6]])
    report = sv.explain(caught.value)
    plain, shown = report._words().split("\n"), report._notebook_words().split("\n")
    code = [line for line in plain if line.startswith("    ")]
    assert code and set(code) <= set(shown)
    assert max(len(line) for line in shown if line not in code) <= 88 < max(map(len, plain))
    assert " ".join(shown).split() == " ".join(plain).split()
