"""The cheat sheet's tables, against the frameworks. Lessons 9, 12 and 13 run the other rows."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
F, nn = torch.nn.functional, torch.nn

SHEET = (Path(__file__).parents[1] / "docs/cheatsheet.md").read_text(encoding="utf-8")
REAL = torch.tensor([[False, True, True, True]])


def answer(start):
    """The last cell of the table row that starts so."""
    (row,) = [line for line in SHEET.splitlines() if line.startswith(f"| {start}")]
    return row.split(" | ")[-1].strip("|`* ")


def llama(attention="sdpa"):
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 12, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=5, num_hidden_layers=1, initializer_range=0.5, **sizes
    )
    return transformers.AutoModel.from_config(config, attn_implementation=attention).eval()


def hides_the_first_step(call, mask):
    """Whether the last step's output stays the same when the first step changes."""
    torch.manual_seed(0)
    x = torch.randn(1, 4, 8)
    changed = torch.cat([torch.randn(1, 1, 8), x[:, 1:]], dim=1)
    return torch.allclose(call(x, mask)[:, -1], call(changed, mask)[:, -1], atol=1e-5)


def square(mask):
    return mask.expand(4, 4)


def attention_calls():
    """For each of the sheet's rows, the ways of passing a mask that it names."""
    multihead = nn.MultiheadAttention(8, 2, batch_first=True)
    both = nn.Transformer(8, 2, 1, 1, 12, dropout=0.0, batch_first=True)
    model, other = llama(), torch.ones(1, 4, 8)
    return {
        "`transformers`": [lambda x, m: model(inputs_embeds=x, attention_mask=m)[0]],
        "`scaled_dot": [lambda x, m: F.scaled_dot_product_attention(x, x, x, attn_mask=m)],
        "`nn.MultiheadAttention`": [
            lambda x, m: multihead(x, x, x, key_padding_mask=m)[0],
            lambda x, m: multihead(x, x, x, attn_mask=square(m))[0],
        ],
        "`nn.Transformer`": [
            lambda x, m: both(x, other, src_key_padding_mask=m, memory_key_padding_mask=m),
            lambda x, m: both(x, other, src_mask=square(m), memory_mask=square(m)),
            lambda x, m: both(other, x, tgt_key_padding_mask=m),
            lambda x, m: both(other, x, tgt_mask=square(m)),
        ],
    }


def test_what_true_means_in_attention():
    for row, calls in attention_calls().items():
        mask = {"real": REAL, "may be seen": REAL, "hidden": ~REAL}[answer(row)]
        for call in calls:
            assert hides_the_first_step(call, mask), row
            assert not hides_the_first_step(call, ~mask), row


def test_torch_refuses_integers_and_adds_floats():
    calls = attention_calls()
    del calls["`transformers`"]
    for call in (call for ways in calls.values() for call in ways):
        with pytest.raises((RuntimeError, AssertionError), match=r"bool|int64"):
            hides_the_first_step(call, REAL.long())
        assert not hides_the_first_step(call, REAL.float())
        assert not hides_the_first_step(call, (~REAL).float())
        assert hides_the_first_step(call, REAL.float().log())


def test_a_mask_of_four_axes_is_safe_only_as_numbers_to_add():
    def hides(attention, mask):
        model = llama(attention)
        four_axes = square(mask)[None, None]
        return hides_the_first_step(
            lambda x, m: model(inputs_embeds=x, attention_mask=m)[0], four_axes
        )

    assert hides("sdpa", REAL.float().log()) and hides("eager", REAL.float().log())
    assert hides("sdpa", REAL) and not hides("eager", REAL)


def test_packed_documents_are_what_the_collator_makes():
    collate = transformers.DataCollatorWithFlattening(return_flash_attn_kwargs=True)
    made = collate([{"input_ids": ids} for ids in ([5, 6, 2], [7, 2], [8, 9, 4, 2])])
    for name in ["input_ids", "position_ids", "labels"]:
        assert answer(f"`{name}`") == str(made[name][0].tolist())
    assert answer("`cu_seqlens`") == str(made["cu_seq_lens_q"].tolist())
    assert (made["cu_seq_lens_q"].dtype, made["max_length_q"]) == (torch.int32, 4)


def test_the_length_after_a_convolution():
    formula = answer("How long is a row")
    for sizes in product([9, 14], [1, 2, 3], [1, 2, 3], [0, 2], [1, 3]):
        names = dict(zip(["length", "kernel", "stride", "padding", "dilation"], sizes, strict=True))
        output = nn.Conv1d(1, 1, *sizes[1:])(torch.zeros(1, sizes[0]))
        assert eval(formula, names) == output.shape[1]


@pytest.mark.parametrize(("targets", "needed"), [([1, 2, 1], 3), ([1, 1, 2], 4), ([2, 2, 2], 5)])
def test_the_frames_that_ctc_needs(targets, needed):
    def loss(frames, **options):
        log_probs = torch.zeros(frames, 1, 3).log_softmax(dim=2)
        return F.ctc_loss(log_probs, torch.tensor([targets]), [frames], [3], **options)

    assert loss(needed).isfinite() and loss(needed - 1).isinf()
    assert loss(needed - 1, zero_infinity=True) == 0


def test_the_end_that_a_tokenizer_cuts():
    from tokenizers import Tokenizer, models

    letters = Tokenizer(models.BPE({"a": 0, "b": 1, "c": 2}, merges=[]))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=letters)
    assert tokenizer("abc", truncation=True, max_length=2)["input_ids"] == [0, 1]


def test_what_it_says_of_keras():
    keras = pytest.importorskip("keras")
    assert keras.utils.pad_sequences([[1, 2, 3]], maxlen=2).tolist() == [[2, 3]]

    steps, real = np.array([[[1.0], [3.0], [8.0], [8.0]]]), np.array([[True, True, False, False]])
    mean_where_true = keras.layers.GlobalAveragePooling1D()(steps, mask=real)
    assert (answer("Keras"), float(mean_where_true[0, 0])) == ("real", 2)

    def scores(**options):
        """With an error of 1 on the two real steps, and none on the two pads."""
        model = keras.Sequential([keras.Input((4, 1)), keras.layers.Identity()])
        loss = keras.losses.MeanAbsoluteError(**options)
        model.compile(loss=loss, metrics=["mae"], weighted_metrics=["mse"], run_eagerly=True)
        return model.test_on_batch(steps, steps + real[..., None], real * 1.0, return_dict=True)

    assert scores() == {"loss": 0.5, "mae": 0.5, "mse": 1}
    assert scores(reduction=re.search(r'reduction="(\w+)"', SHEET)[1])["loss"] == 1
