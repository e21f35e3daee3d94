import collections
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import torch
from torch.nn.utils.rnn import pack_sequence

import seqviz as sv
from tests.containers import example, padded, ragged, tensors

ROWS = [[1, 2], [3, 4, 5, 6], [7, 8, 9]]
X, LENGTHS = padded(ROWS), torch.tensor([2, 4, 3])
LEFT = padded(ROWS, padding_side="left")
LABELS = torch.tensor([1, 0, 1])
FRAMES = X[..., None].float().expand(3, 4, 5)
Pair = collections.namedtuple("Pair", "tokens length")


@pytest.mark.parametrize(
    ("batch", "how", "assumed"),
    [
        (X, {}, ""),
        (X.T, {}, "time first"),
        (X.T, {"lengths": LENGTHS}, "time first"),
        (X.T, {"mask": X.T > 0}, "time first"),
        (X.T, {"key_padding_mask": X == 0}, "time first"),
        (LEFT, {}, ""),
        (LEFT, {"lengths": LENGTHS}, "on the left"),
        (torch.rand(3, 4, 2), {"lengths": LENGTHS}, ""),
        ({"x": X, "lengths": LENGTHS}, {}, ""),
        ((X, LABELS, LENGTHS), {}, ""),
        ([X, LENGTHS, LABELS], {}, ""),
        (Pair(X, LENGTHS), {}, ""),
        (FRAMES.transpose(1, 2), {"time_axis": -1}, ""),
        ([row.T for row in (FRAMES[i, :n] for i, n in enumerate(LENGTHS))], {"time_axis": 2}, ""),
        (X, {"key_padding_mask": torch.zeros(3, 4).masked_fill(X == 0, -torch.inf)}, ""),
        (X, {"mask": (X > 0)[:, None, None, :]}, ""),
        (X, {"lengths": list(LENGTHS)}, ""),
        (({"a": {"b": X}}, LABELS), {"key": (0, "a", "b")}, ""),
        ((LABELS, LABELS, X + 1, LENGTHS), {"key": 2, "lengths": 3}, ""),
        ({"x": X + 1, "real": X > 0}, {"mask": "real"}, ""),
        ([{"ids": row, "label": 1} for row in ROWS], {}, ""),
        (pd.DataFrame({"ids": ROWS, "label": [0, 1, 0]}), {}, ""),
        (["to", "pack", "one"], {}, ""),
        (tf.strings.split(["a b", "a b c d", "a b c"]), {}, ""),
        (tf.strings.split(["a b", "a b c d", "a b c"]).to_tensor(), {}, ""),
        (torch.nested.narrow(X, 1, torch.zeros(3).long(), LENGTHS, layout=torch.jagged), {}, ""),
        (sv.to_tensor(ROWS, pad=9, batch_first=False), {}, "time first"),
    ],
)
def test_a_clear_batch_is_read_and_only_a_departure_from_the_defaults_is_said(batch, how, assumed):
    layout = sv.describe(batch, **how)
    assert layout.lengths.tolist() == [2, 4, 3]
    said = " ".join(layout.assumptions)
    assert assumed in said if assumed else not said
    assert all(assumption in str(sv.show(batch, **how)) for assumption in layout.assumptions)


def test_a_full_batch_keeps_the_side_it_was_given():
    assert sv.describe(np.ones((2, 3)), mask=np.ones((2, 3)), side="left").side == "left"


def test_a_mask_wins_over_lengths_and_lengths_over_pad():
    assert sv.describe(X, [1, 1, 1], pad=0).lengths.tolist() == [1, 1, 1]
    layout = sv.describe(X, [1, 1, 1], mask=X > 0)
    assert layout.lengths.tolist() == [2, 4, 3]
    assert "but its length is 1" in layout.assumptions[0]


def test_fields_of_one_shape_share_a_mask_and_others_are_listed():
    tags = torch.zeros_like(X)
    assert sv.describe({"tags": tags, "tokens": X}, key="tags").lengths.tolist() == [2, 4, 3]
    pair = {"src": X, "tgt": padded([[1], [2, 3], [4]])}
    with pytest.raises(ValueError, match=r"\['src', 'tgt'\].\nPick one with key="):
        sv.describe(pair)
    assert "src: 3 sequences" in str(sv.show(pair))
    assert "tgt: 3 sequences" in str(sv.show(pair))


@pytest.mark.parametrize(
    ("batch", "how", "words"),
    [
        (X, {"lengths": [2, 9, 3]}, r"lengths\[1\] is 9, but the batch has only 4 steps"),
        (torch.ones(4, 7, 16).cumsum(2), {"lengths": [1, 2, 9, 3]}, "Axis 2 has 16.*time_axis=2"),
        (X, {"pad": "<pad>"}, "int64 tensor cannot hold"),
        (X, {"roles": {0: "values"}}, "no entries"),
        ({"x": X}, {"roles": {"x": "input"}}, "Choose each role from 'values'"),
        ({"x": X}, {"roles": {"y": "other"}}, r"Choose from \['x'\]"),
        ({"x": X[0], "length": 2}, {}, r"pass \[example\]"),
        ([{"input_ids": X}] * 2, {}, r"like a loader.\n.*sv.explore.*sv.check"),
        (X, {"rows": [0, 3]}, "rows 0 to 2"),
        (X, {"rows": []}, "rows 0 to 2"),
        (X, {"lengths": [2, 4]}, "2 lengths for 3 rows"),
        (X, {"lengths": [2.5, 4, 3]}, r"lengths\[0\] is 2.5.*whole number"),
        (X, {"lengths": [2, -1, 3]}, r"lengths\[1\] is -1"),
        (X, {"lengths": LENGTHS[:, None]}, r"shape \(3, 1\).*\n.*reshape"),
        (X, {"lengths": X > 0}, "mask="),
        (X, {"lengths": "len"}, "not a record"),
        (X, {"mask": torch.ones(3, 5)}, r"shape \(3, 5\).*needs \(3, 4\)"),
        (X, {"mask": X}, "mask holds 2"),
        (X, {"mask": X > 0, "key_padding_mask": X == 0}, "Pass one"),
        (X, {"side": "pre"}, '"right" or "left"'),
        (X, {"pad": [0]}, "one number"),
        (X, {"time_axis": 2}, "from 0 to 1"),
        (X, {"batch_first": "yes"}, "True or False"),
        (X, {"key": "x"}, "no entries"),
        (X, {"view": "pack"}, "'pack'.*\n.*'packed'"),
        (X, {"theme": "night"}, '"light" or "dark"'),
        (X, {"rows": slice(7, 9)}, "selects nothing"),
        (X, {"times": 3}, r"slice\(0, 8\)"),
        (X, {"step": -1}, "counted from 0"),
        (X, {"vocab": 3}, "list, a dict"),
        (X, {"vocab": {"1": "a"}}, "JSON"),
        ([], {}, "empty"),
        (torch.zeros(0, 4), {}, "empty"),
        (X[0], {}, r"pass \[sequence\]"),
        ([1, 2, 3], {}, r"pass \[sequence\]"),
        ("hello", {}, r"pass \[text\]"),
        (None, {}, "NoneType"),
        ([[1], None], {}, "Row 1 is None"),
        ([[object()]], {}, "Row 0 holds a object|Row 0 holds an object"),
        ([[np.ones(2), np.ones((2, 2))]], {}, r"ranks: shapes \(2,\) and \(2, 2\)"),
        ([[np.ones(2)], [np.ones((2, 2))]], {}, "different ranks"),
        (ROWS, {"lengths": [2, 4, 4]}, "that row has 3 steps"),
        ({"x": X}, {"key": "y"}, r"Choose from \['x'\]"),
        (torch.utils.data.DataLoader(ROWS), {}, r"next\(iter\(loader\)\)"),
        (torch.empty(2, 3, device="meta"), {}, "meta"),
    ],
)
def test_bad_input_is_named_with_its_fix(batch, how, words):
    with pytest.raises((ValueError, TypeError), match=words) as raised:
        sv.show(batch, **how)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_the_users_data_is_left_alone():
    batch, lengths, mask = FRAMES.clone().requires_grad_(), LENGTHS.clone(), X > 0
    for view in ("padded", "packed"):
        sv.show(batch, lengths, mask=mask, view=view)
    layout = sv.describe(batch, lengths, mask=mask)
    layout.lengths[:], layout.mask[:] = 0, False
    packed = pack_sequence(tensors(ROWS), enforce_sorted=False)
    sv.describe(packed).sorted_indices[:] = 0
    assert torch.equal(batch, FRAMES) and batch.grad is None
    assert torch.equal(lengths, LENGTHS) and torch.equal(mask, X > 0)
    assert packed.sorted_indices.tolist() == [1, 2, 0]


RECORDS = {
    "scalars": [
        example({"label": 1}, tokens=[1, 2], weights=[0.5, 1.0]),
        example({"label": 0}, tokens=[3], weights=[2.0]),
    ],
    "vectors": [example(xy=[[1.0, 2.0], [3.0, 4.0]]), example(xy=[[5.0, 6.0]])],
    "one step of many values": [example(docs=[[1, 2, 3]]), example(docs=[[4, 5]])],
    "an empty step": [example(xy=[[1, 2], [], [3, 4]])],
    "missing entries": [example({"id": [1, 2]}, a=[1], b=[b"x"]), example(a=[2, 3])],
    "an empty list": [example({"it's": b"\xff"}, a=[]), example({"it's": b""}, a=[0.5])],
}


@pytest.mark.parametrize("name", RECORDS)
def test_the_offered_spec_parses_every_record(name):
    records = [record.SerializeToString() for record in RECORDS[name]]
    code = str(sv.show(records)).split("To parse one record:\n")[1]
    for record, message in zip(records, RECORDS[name], strict=True):
        scope = {"tf": tf, "record": record}
        exec(code, scope)
        for key, held in message.feature_lists.feature_list.items():
            values = [getattr(f, f.WhichOneof("kind") or "int64_list").value for f in held.feature]
            parsed = scope["sequences"][key]
            assert parsed.shape[0] == len(values)
            flat = getattr(parsed, "flat_values", parsed).numpy().ravel().tolist()
            assert flat == [value for step in values for value in step]


def test_records_of_one_wide_step_are_told_how_to_see_its_values():
    records = [record.SerializeToString() for record in RECORDS["one step of many values"]]
    assert "merge_dims(1, 2)" in sv.describe(records).assumptions[0]
    spec = {"docs": tf.io.RaggedFeature(tf.int64)}
    feature = tf.io.parse_sequence_example(records, sequence_features=spec)[1]["docs"]
    assert sv.describe(feature.merge_dims(1, 2)).lengths.tolist() == [3, 2]


def test_what_is_no_sequence_example_is_called_so():
    plain = tf.train.Example()
    plain.features.feature["ids"].int64_list.value.extend([1, 2])
    for batch in ([plain], [plain.SerializeToString()]):
        with pytest.raises(ValueError, match="plain Examples"):
            sv.show(batch)
    for junk in (b"hello world", b"\xff\xfe", b"\x1f\x8b\x08"):
        with pytest.raises(ValueError, match="Row 0 is no record"):
            sv.show([junk])


def test_parsed_records_bring_their_lengths():
    records = [example(tokens=row).SerializeToString() for row in ([0, 0], [0])]
    spec = {"tokens": tf.io.FixedLenSequenceFeature([], tf.int64)}
    parsed = tf.io.parse_sequence_example(records, sequence_features=spec)
    assert sv.describe(parsed).lengths.tolist() == [2, 1]


def test_empty_rows_are_kept():
    for batch in ([[1], []], ragged([[1], []]), ragged([[1], []]).to_sparse(), ["a", ""]):
        assert sv.describe(batch).lengths.tolist() == [1, 0]


PAST_THE_LIMITS = """
import resource, numpy as np, seqviz as sv
sv.show(["warm", "up"]), sv.check(["a"])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**27, used + 2**27))
loop = []
loop.append(loop)
for batch in (
    np.broadcast_to(np.float32(1), (10**6, 10**6)),
    np.broadcast_to(np.float32(1), (10, 10, 10**12)),
    [range(10**12)],
    [range(10**30)],
    [[0] * 10**5] * 10**4,
    [[1]] * 10**4 + [[1] * 10**5],
    [loop],
    {"x": loop},
):
    for function in (sv.describe, sv.show, sv.check):
        try:
            function(batch)
        except ValueError as error:
            print("limit" in str(error))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_input_past_the_limits_is_refused_under_a_memory_cap():
    run = subprocess.run([sys.executable, "-c", PAST_THE_LIMITS], capture_output=True, text=True)
    assert run.stdout.split() == ["True"] * 24, run.stderr


def test_importing_and_describing_load_nothing_heavy():
    code = (
        "import sys, seqviz; print(seqviz.show(['ab', 'c'])); seqviz.describe([[1]]);"
        "print({'torch', 'tensorflow', 'matplotlib', 'ipywidgets'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stdout.endswith("set()\n"), run.stderr


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "rival", ["target_lengths", "word_lens", "max_len", "wavelength", "stolen"]
)
def test_the_order_of_a_dict_does_not_choose_the_lengths(rival, order):
    entries = [(rival, torch.tensor([1, 2, 1])), ("input_lengths", LENGTHS)][::order]
    assert sv.describe({"frames": FRAMES, **dict(entries)}).lengths.tolist() == [2, 4, 3]


@pytest.mark.parametrize("other", ["target_lengths", "olens", "max_len", "wavelength", "stolen"])
def test_the_lengths_of_something_else_are_not_taken(other):
    record = {"frames": FRAMES, other: torch.tensor([1, 2, 1])}
    assert sv.describe(record).lengths.tolist() == [2, 4, 3]


def test_lengths_of_something_unknown_count_only_if_the_padding_bears_them_out():
    record = {"frames": FRAMES + 1, "a_len": torch.tensor([3, 4, 3]), "b_len": LENGTHS}
    assert sv.describe(record).lengths.tolist() == [2, 4, 3]
    assert sv.describe(record, "a_len").lengths.tolist() == [3, 4, 3]


def test_two_entries_that_could_both_be_the_lengths_are_named():
    record = {"frames": FRAMES, "lens": LENGTHS, "seq_len": torch.tensor([3, 4, 3])}
    with pytest.raises(ValueError, match=r"'lens', 'seq_len'.*\n.*lengths="):
        sv.describe(record)


def test_a_packed_sequence_has_no_time_axis():
    with pytest.raises(ValueError, match="time_axis is 7"):
        sv.describe(pack_sequence([torch.ones(2)]), time_axis=7)


def test_a_vocabulary_spells_the_text_and_not_the_labels():
    picture = sv.show(
        {"tags": X.flip(0).where(X > 0, 0), "text": X}, vocab="_ABCDEFGHI", view="padded"
    )
    tags, text = str(picture).split("text:")
    assert "I" in text and "I" not in tags
