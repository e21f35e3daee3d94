"""Mistakes that raise: under each rule's code, one mistake a line.

A line runs after its framework's SETUP, and rebinds the names that it spoils. Any code that
`explain` prints is then run on those same names. "unrelated" lines must get no finding.
The lines of CUDA run on the simulated GPU.
"""

# ruff: noqa: E501

import gc
from contextlib import nullcontext

TORCH_SETUP = """
import numpy as np, torch, torch.nn.functional as F, seqviz as sv
from torch import nn, zeros
from torch.nn.utils.rnn import *
from torch.nn.utils.rnn import PackedSequence
from torch.utils.data import DataLoader

def pack(x, lengths):
    return pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)

def boxed(rows):
    box = np.empty(len(rows), object)
    box[:] = rows
    return box

def encoder():
    return nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 8, batch_first=True), 1).eval()

lists, lengths, vocab_size, pad_id = [[4, 9], [7, 3, 8, 5], [6]], [2, 4, 1], 10, 0
torch.manual_seed(0)
rows = [torch.rand(n, 5) + 1 for n in lengths]
arrays = [row.numpy() for row in rows]
x = pad_sequence(rows, batch_first=True)
packed = pack(x, lengths)
ids = pad_sequence([torch.tensor(row) for row in lists], batch_first=True)
mask, padding, attention_mask = ids != 0, ids == 0, (ids != 0).long()
rnn, layer, embedding = nn.LSTM(5, 6, batch_first=True), nn.Linear(5, 2), nn.Embedding(10, 3)
gru, attention = nn.GRU(5, 6, batch_first=True), nn.MultiheadAttention(5, 1, batch_first=True)
q = k = v = torch.ones(3, 2, 4, 5)
allowed, scores, logits, labels = torch.ones(4, 4).long(), zeros(3, 2, 4, 4), zeros(3, 4, 10), ids
"""

TORCH = """
[ragged-rows]
rows = lists; torch.tensor(rows)
rows = [[1], [2.5, 3.5]]; torch.tensor(rows)
rows = [[4, 9], [], [6]]; torch.tensor(rows)
rows = lists; torch.LongTensor(rows)
rows = arrays; torch.as_tensor(rows)
rows = lists; torch.tensor([list(row) for row in rows])
torch.stack(rows)
rows = arrays; torch.stack(rows)
rows = arrays; torch.from_numpy(rows)
rows = list(map(torch.tensor, lists)); torch.vstack(rows)
torch.cat([row.unsqueeze(0) for row in rows])
list(DataLoader(rows, 3, collate_fn=torch.stack, num_workers=1))
[ragged-steps]
rows = [[[1, 2], [3]], [[4, 5], [6, 7]]]; torch.tensor(rows)
rows = [[np.ones((3, 3)), np.ones((2, 7))], [np.ones((3, 3))]]; torch.tensor(rows)
rows = [zeros(2, 3), zeros(2, 5)]; torch.stack(rows)
[ragged-numpy]
rows = lists; np.array(rows)
rows = [[1], [2.5, 3.5]]; np.array(rows)
rows = [[], [4, 9]]; np.array(rows)
rows = arrays; np.stack(rows)
rows = boxed(arrays); rows.astype("float32")
rows = lists; np.vstack(rows)
[row-not-a-sequence]
rows = [[1, 2], 3]; torch.tensor(rows)
rows = [3, [1, 2]]; torch.tensor(rows)
rows = [[1, 2], None]; torch.tensor(rows)
rows = [rows[0], None]; pad_sequence(rows)
rows = [rows[0], None]; pack_sequence(rows)
rows = [rows[0], None]; list(DataLoader(rows, 2, collate_fn=pad_sequence, num_workers=1))
[rows-of-text]
rows = [["a", "cat"], ["sat"]]; torch.tensor(rows)
rows = [["a", "cat", "a"], [], ["cat"]]; torch.tensor(rows)
[tensor-of-tensors]
torch.tensor(rows)
torch.Tensor(rows)
rows = [torch.tensor(row) for row in lists]; torch.tensor(rows)
[object-array]
rows = boxed(arrays); torch.from_numpy(rows)
rows = boxed(lists); torch.tensor(rows)
import pandas; rows = pandas.Series(lists); torch.tensor(rows.values)
rows = arrays; torch.from_numpy(boxed(rows))
[collate-ragged]
dataset = rows; list(DataLoader(dataset, 3))
dataset = arrays; list(DataLoader(dataset, 3))
dataset = lists; list(DataLoader(dataset, 3))
dataset = [{"x": row, "y": 1, "name": "a"} for row in lists]; list(DataLoader(dataset, 3))
dataset = [(row, 1) for row in rows]; list(DataLoader(dataset, 3))
dataset = [{"x": row, "labels": row} for row in lists]; list(DataLoader(dataset, 3))
dataset = [({"x": row}, torch.tensor(1)) for row in arrays]; list(DataLoader(dataset, 3))
dataset = rows; list(DataLoader(dataset, 3, num_workers=1))
dataset = lists; list(DataLoader(dataset, 3, num_workers=1))
[collate-unknown-type]
dataset = [boxed(arrays), boxed(arrays[:2])]; list(DataLoader(dataset, 2))
dataset = [None, rows[0]]; list(DataLoader(dataset, 2))
[time-not-first]
rows = [row.T for row in rows]; pad_sequence(rows)
rows = [row.T for row in rows]; list(DataLoader(rows, 3))
rows = [row.T for row in arrays]; list(DataLoader(rows, 3))
rows = [zeros(1, 2), zeros(1, 4)]; pack_sequence(rows, enforce_sorted=False)
[pad-step-shapes]
rows = [zeros(2, 3), zeros(3, 2)]; pad_sequence(rows)
rows = [zeros(2, 3, 3), zeros(3, 2, 7)]; pack_sequence(rows, enforce_sorted=False)
rows = [zeros(2, 3), zeros(3, 2)]; list(DataLoader(rows, 2, collate_fn=pad_sequence, num_workers=1))
[pad-not-tensors]
rows = arrays; pad_sequence(rows)
rows = lists; pad_sequence(rows)
rows = [[], [4, 9]]; pad_sequence(rows)
rows = [[1], [2.5, 3.5]]; pad_sequence(rows)
rows = boxed(arrays); pad_sequence(rows)
rows = lists; pack_sequence(rows)
rows = arrays; pack_sequence(rows)
[pad-records]
dataset = [(row, 1) for row in rows]; list(DataLoader(dataset, 3, collate_fn=pad_sequence))
dataset = [{"x": row} for row in rows]; pad_sequence(dataset)
dataset = [(row, 1) for row in rows]; pack_sequence(dataset)
dataset = [{"x": row} for row in rows]; pack_sequence(dataset)
[pad-scalars]
row = torch.tensor([4, 9]); pad_sequence(row)
row = [4, 9]; pad_sequence(row)
row = torch.tensor([4, 9]); pack_sequence(row)
row = [3]; pad_sequence(3)
row = [3]; pack_sequence(None)
[pad-no-rows]
rows = []; pad_sequence(rows)
rows = iter(rows); pack_sequence(rows)
[pad-side]
pad_sequence(rows, padding_side="pre")
pad_sequence(rows, padding_side=None)
[pad-value]
pad_sequence(rows, padding_value=None)
pad_sequence(rows, padding_value="<pad>")
rows = list(ids); pad_sequence(rows, padding_value=float("nan"))
pad_packed_sequence(pack(ids, lengths), padding_value=float("-inf"))
pad_packed_sequence(packed, padding_value=None)
[batch-first-type]
pad_sequence(rows, 0)
pad_sequence(*rows)
pack_padded_sequence(x, [4, 2, 1], 1)
pad_packed_sequence(packed, lengths)
[wrong-keyword]
pack_sequence(rows, batch_first=True)
pad_sequence(rows, padding="post")
pack_padded_sequence(x)
pack_padded_sequence(x, lengths, total_length=4)
pad_packed_sequence(packed, lengths=lengths)
unpad_sequence(x)
pad_sequence(rows, True, 0, "left", 4)
[pack-input]
pack(rows, lengths)
pack_padded_sequence(rows, [4, 2, 1], True)
pack(x.numpy(), lengths)
pack(packed, lengths)
pack(rnn(x), lengths)
pack(torch.tensor(lengths), x)
pack(zeros(3), lengths)
pack(torch.nested.nested_tensor(rows, layout=torch.jagged), lengths)
list(DataLoader(rows, 3, collate_fn=lambda rows: pack(rows, lengths), num_workers=1))
[lengths-not-a-vector]
pack_padded_sequence(x, mask, batch_first=True)
pack(x, mask)
pack(x, torch.tensor(lengths)[:, None])
pack(x, 4)
pack(x, None)
pack(x, map(len, rows))
pack(x, ["2", "4", "1"])
pack(x, np.array([1, 2, 4])[::-1])
list(DataLoader(rows, 3, collate_fn=lambda rows: pack(x, len(rows)), num_workers=1))
[lengths-device]
lengths = torch.tensor(lengths); pack_padded_sequence(x, lengths.to("meta"), batch_first=True)
lengths = torch.tensor(lengths); pack(x, lengths.to("meta"))
[pack-empty]
x, lengths = x[:0], []; pack(x, lengths)
x = x[:, :0]; pack(x, lengths)
[pack-batch-first]
pack_padded_sequence(x, [4, 2, 1])
pack_padded_sequence(pad_sequence(rows), [4, 2, 1], batch_first=True)
rows = [torch.ones(n, 5) for n in (1, 2, 3, 1)]; lengths = [1, 2, 3, 1]; pack_padded_sequence(pad_sequence(rows, True), lengths, enforce_sorted=False)
[lengths-count]
rows, x = rows[:2], x[:2]; pack_padded_sequence(x, [4, 2, 1], batch_first=True)
pack(x, [2, 4, 1, 1, 1])
pack(ids, [2, 4, 1, 1, 1])
[pack-unsorted]
pack_padded_sequence(x, lengths, batch_first=True)
pack_sequence(rows)
list(DataLoader(rows, 3, collate_fn=pack_sequence, num_workers=1))
[pack-zero-length]
lengths = [2, 4, 0]; pack(x, lengths)
lengths = [4, 2, -1]; pack_padded_sequence(x, lengths, batch_first=True)
pack_sequence([zeros(0, 5), zeros(2, 5)], enforce_sorted=False)
[pack-too-long]
pad_packed_sequence(pack_padded_sequence(x, lengths, enforce_sorted=False))
lengths = [2, 5, 3]; rnn(pack(x, lengths))
lengths = [2, 9, 3]; gru(pack(x, lengths))
lengths = [2, 5, 3]; unpack_sequence(pack(x, lengths))
[packed-by-hand]
PackedSequence(packed.data, packed.batch_sizes.to("meta"))
PackedSequence(packed.data)
PackedSequence(packed.data, [3, 2, 1, 1])
pad_packed_sequence(PackedSequence(packed.data, torch.tensor(lengths)))
pad_packed_sequence(PackedSequence(packed.data, packed.batch_sizes.int()))
[unpack-not-packed]
pad_packed_sequence(x)
pad_packed_sequence(rnn(packed))
unpack_sequence(packed.data)
[total-length]
pad_packed_sequence(packed, total_length=3)
pad_packed_sequence(packed, total_length=5.0)
pad_packed_sequence(packed, total_length=lengths)
pad_packed_sequence(packed, total_length=torch.tensor(lengths))
[unpad-arguments]
unpad_sequence(x, lengths, batch_first=True)
unpad_sequence(rows, torch.tensor(lengths), batch_first=True)
unpad_sequence(x.requires_grad_(), torch.tensor(lengths))
[unpack-narrower]
x = F.pad(x, (0, 0, 0, 2)); out, _ = pad_packed_sequence(packed, batch_first=True); out * torch.ones(3, 6, 1)
x = F.pad(x, (0, 0, 0, 2)); out, _ = pad_packed_sequence(packed, batch_first=True); torch.cat([out, x], dim=2)
x = F.pad(x, (0, 0, 0, 2)); mask = F.pad(mask, (0, 2)); out, _ = pad_packed_sequence(packed, batch_first=True); out[mask]
x = F.pad(x, (0, 0, 0, 2)); labels = F.pad(ids, (0, 2)); out, _ = pad_packed_sequence(packed, batch_first=True); F.cross_entropy(out.flatten(0, 1), labels.flatten())
x = F.pad(x, (0, 0, 0, 2)); padding = F.pad(padding, (0, 2)); out, _ = pad_packed_sequence(packed, batch_first=True); attention(out, out, out, key_padding_mask=padding)
[unpack-shards]
parts = [pad_packed_sequence(pack(x[s], lengths[s]), True)[0] for s in (slice(2), slice(2, 3))]; torch.cat(parts)
[result-is-a-pair]
out = rnn(x); out[:, -1]
rnn(x)[:, -1]
pad_packed_sequence(packed).shape
layer(pad_packed_sequence(packed))
nn.Sequential(rnn, nn.Linear(6, 2))(x)
_, state = rnn(x); state.squeeze(0)
out, (h, c) = gru(packed)
out, h, c = rnn(x)
model = nn.ModuleDict({"rnn": rnn}); model.rnn(x)[:, -1]
[packed-last-step]
out, _ = rnn(packed); out[:, -1]
rnn(packed)[0][:, -1, :]
packed[7]
rnn = gru; out, _ = rnn(packed); out[:, -1]
pack_sequence(rows, enforce_sorted=False)[:, -1]
rnn = nn.GRU(5, 6, 2, bidirectional=True); out, _ = rnn(packed); out[:, -1]
out, _ = rnn(packed); nn.Linear(6, 2)(out[-1])
out, _ = rnn(pack_sequence(rows[:1])); nn.Linear(6, 2)(out[-1])
out, _ = rnn(pack_sequence(rows[:1])); out[-1].mean()
[packed-as-tensor]
layer(packed)
packed.shape
embedding(pack(ids, lengths))
nn.Dropout()(packed)
nn.BatchNorm1d(5)(packed)
nn.Conv1d(5, 2, 1)(packed)
nn.LSTMCell(5, 6)(packed)
attention(packed, packed, packed)
F.cross_entropy(packed, ids)
torch.cat([packed, packed])
packed * 0.5
packed * x
packed + x
packed / 2
data, sizes = packed
data, sizes = pack_sequence(rows, enforce_sorted=False)
packed > 0
pack_sequence(rows, enforce_sorted=False) * x
torch.tensor(packed)
packed.size(0)
packed.view(-1, 5)
[rnn-input]
rnn(rows)
rnn(x.numpy())
rnn((x, lengths))
rnn(torch.nested.nested_tensor(rows, layout=torch.jagged))
[rnn-extra-axes]
x = x[..., None]; rnn(x)
x = x[..., None]; rnn(pack(x, lengths))
[cell-given-sequence]
rnn = nn.LSTMCell(5, 6); rnn(x)
[rnn-given-ids]
rnn(ids)
rnn(pack(ids, lengths))
rnn = gru; rnn(pack(ids, lengths))
[rnn-dtype]
x = x.double(); rnn(x)
x = pack(x.double(), lengths); rnn.forward(x)
x = x.long(); rnn(x)
x = pack(x.double(), lengths); rnn(x)
x = pack(x.long(), lengths); rnn = gru; rnn(x)
x = x[:, 0].double(); rnn = nn.GRUCell(5, 6); rnn(x)
[rnn-features-first]
x = x.transpose(1, 2); rnn(x)
[rnn-no-feature-axis]
x = ids.float(); nn.LSTM(1, 6)(x)
x = ids.float(); nn.LSTM(1, 6)(pack(x, lengths))
x = zeros(4); gru(x)
[rnn-input-size]
x = x[..., :3]; rnn(x)
x = x[..., :3]; rnn(pack(x, lengths))
x = x[..., :3]; gru(pack(x, lengths))
x = ids.float(); rnn(x)
nn.LSTMCell(4, 6)(x[:, 0])
[rnn-no-steps]
x = x[:, :0]; rnn(x)
[rnn-device]
rnn(x.to("meta"))
[rnn-given-lengths]
rnn(x, lengths)
gru(x, torch.tensor(lengths))
[rnn-batch-first]
rnn, state = nn.GRU(5, 6), zeros(1, 3, 6); rnn(x, state)
[rnn-state]
rnn(x, (zeros(3, 1, 6),) * 2)
rnn(x, (zeros(1, 8, 6),) * 2)
rnn(x, (zeros(3, 6),) * 2)
rnn(x, zeros(1, 3, 6))
rnn(x, (zeros(1, 3, 6),) * 3)
rnn(x, (zeros(1, 3, 6).double(),) * 2)
rnn(x[0], (zeros(1, 3, 6),) * 2)
rnn(packed, (zeros(1, 2, 6),) * 2)
rnn(packed, (zeros(1, 3, 7),) * 2)
rnn(packed, (zeros(3, 6),) * 2)
gru(x, (zeros(1, 3, 6),) * 2)
gru(packed, zeros(2, 3, 6))
nn.GRU(5, 6, bidirectional=True, batch_first=True)(x, zeros(1, 3, 6))
x, rnn = x[:, 0], nn.GRUCell(5, 6); rnn(x, zeros(2, 6))
rnn(x, (zeros(1, 3, 6), None))
gru(x, np.zeros((1, 3, 6)))
[embedding-dtype]
ids = ids.float(); embedding(ids)
ids = ids.short(); embedding(ids)
ids = ids.numpy(); embedding(ids)
ids = ids.tolist(); embedding(ids)
[embedding-range]
ids, vocab_size = ids + 5, 20; embedding(ids)
ids = ids.masked_fill(padding, -100); embedding(ids)
ids, vocab_size = pack(ids + 5, lengths).data, 20; embedding(ids)
nn.EmbeddingBag(5, 3)(ids)
nn.Embedding(5, 3, max_norm=1.0)(ids)
[embedding-padding-idx]
pad_id = 10; nn.Embedding(vocab_size, 3, padding_idx=pad_id)
[loss-class-axis]
F.cross_entropy(logits, labels)
[loss-widths]
F.cross_entropy(logits.view(-1, 10), ids[:, 1:].reshape(-1))
[ctc-lengths]
F.ctc_loss(logits, labels, lengths, lengths)
nn.CTCLoss()(logits.transpose(0, 1), labels, [4, 8, 2], lengths)
F.ctc_loss(logits.transpose(0, 1), labels, lengths, [2, 5, 1])
F.ctc_loss(logits.transpose(0, 1), labels, lengths, [2, 1])
[positions-too-few]
max_length = 3; pe = zeros(1, 3, 5); x + pe[:, : x.size(1)]
max_length = 3; positions = nn.Embedding(3, 5); positions(torch.arange(4))
[conv-time-first]
conv = nn.Conv1d(5, 2, 3); conv(x)
[conv-too-short]
conv, x = nn.Conv1d(5, 2, 3, dilation=3), x.transpose(1, 2); conv(x)
[gather-last-step]
out, lengths = x, torch.tensor(lengths); out.gather(1, (lengths - 1).view(-1, 1))
[loss-pad-label]
labels = ids.masked_fill(padding, -1); F.cross_entropy(logits.flatten(0, 1), labels.flatten())
labels = ids.masked_fill(padding, -100); F.cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=0)
labels = ids.masked_fill(padding, -2); nn.NLLLoss(ignore_index=-1)(logits.transpose(1, 2), labels)
[labels-ragged]
labels = lists; torch.tensor(labels)
labels = list(map(torch.tensor, lists)); torch.stack(labels)
labels = lists; list(DataLoader([{"x": row, "labels": torch.tensor(tags)} for row, tags in zip(x, labels)], 3))
labels = lists; items = [{"x": [1, 2], "labels": row} for row in labels]; torch.tensor([item["labels"] for item in items])
[padding-mask-dtype]
attention(x, x, x, key_padding_mask=attention_mask)
encoder()(zeros(3, 4, 8), src_key_padding_mask=attention_mask)
[mask-not-a-tensor]
attention(x, x, x, key_padding_mask=lengths)
attention(x, x, x, attn_mask=allowed.numpy())
encoder()(zeros(3, 4, 8), src_key_padding_mask=padding.numpy())
[attn-mask-dtype]
attention(x, x, x, attn_mask=allowed)
F.scaled_dot_product_attention(q, k, v, attn_mask=allowed)
attention(x, x, x, attn_mask=allowed.double())
[attention-batch-first]
nn.MultiheadAttention(5, 1)(x, x, x, key_padding_mask=padding)
nn.TransformerEncoderLayer(5, 1, 8)(x, src_key_padding_mask=padding)
[padding-mask-shape]
attention(x, x, x, key_padding_mask=padding.T)
attention(x, x, x, key_padding_mask=padding[:, :3])
attention(x, x, x, key_padding_mask=padding[:, None])
attention(x, x[:, :2], x[:, :2], key_padding_mask=padding)
attention(x[0], x[0], x[0], key_padding_mask=padding)
with torch.no_grad(): encoder()(zeros(3, 4, 8), src_key_padding_mask=padding.T)
with torch.no_grad(): encoder().layers[0](zeros(3, 4, 8), src_key_padding_mask=padding.T)
[padding-mask-misplaced]
attention(x, x, x, attn_mask=padding)
encoder()(zeros(3, 4, 8), padding)
with torch.no_grad(): encoder()(zeros(3, 4, 8), padding)
[attn-mask-shape]
attention(x, x, x, attn_mask=zeros(6, 6))
attention(x, x, x, attn_mask=zeros(2, 4, 4))
attention(x, x, x, attn_mask=zeros(3, 1, 4, 4))
with torch.no_grad(): encoder().layers[0](zeros(3, 4, 8), zeros(3, 4, 4).bool())
[causal-hint]
attention(x, x, x, is_causal=True)
F.scaled_dot_product_attention(x, x, x, attn_mask=mask[:, None], is_causal=True)
[sdpa-mask-shape]
F.scaled_dot_product_attention(q, k, v, attn_mask=mask)
F.scaled_dot_product_attention(q, k, v, mask[:, None])
F.scaled_dot_product_attention(x, x, x, attn_mask=mask[:, None, None])
sdpa = F.scaled_dot_product_attention; sdpa(q, k, v, attn_mask=zeros(3, 4))
F.scaled_dot_product_attention(q, k, v, zeros(3, 1, 1, 6).bool())
F.scaled_dot_product_attention(q, k, v, attn_mask=mask.numpy())
F.scaled_dot_product_attention(q, k, v, attn_mask=mask[:, 0])
[mask-query-axis]
scores = zeros(3, 4, 4); scores.masked_fill(~mask, -1e9)
scores.masked_fill(~mask, -1e9)
scores + mask
[mask-feature-axis]
x * mask
x.masked_fill(padding, 0)
batch = {"x": x, "mask": mask.float()}; batch["x"] * batch["mask"]
[mask-fill]
scores = zeros(3, 4); scores.masked_fill(1 - attention_mask, -1e9)
scores.masked_fill(attention_mask[:, None, None], -1e9)
scores = scores.half(); scores.masked_fill(padding[:, None, None], -1e9)
[pad-given-packed]
pad_sequence(packed)
packed = pack_sequence(rows[:1]); pad_sequence(packed)
[pack-too-long-backward]
lengths = [2, 5, 1]; pack(x.requires_grad_(), lengths).data.sum().backward()
[packed-read-only]
packed.data = packed.data * 2
packed[0] = x
[length-as-index]
out, lengths = pad_packed_sequence(packed, True); out[torch.arange(3), lengths]
out, lengths = pad_packed_sequence(packed, True); out.gather(1, lengths.view(3, 1, 1).expand(3, 1, 5))
[lengths-broadcast]
lengths = torch.tensor(lengths); x.sum(1) / lengths
lengths = torch.tensor(lengths); torch.arange(4) < lengths
[rnn-arguments]
rnn(x, lengths=lengths)
gru(x, mask=mask)
nn.RNN(5, 6)(x, mask=mask)
rnn(x, zeros(1, 3, 6), zeros(1, 3, 6))
[embedding-bag-offsets]
nn.EmbeddingBag(10, 3)(ids[mask])
nn.EmbeddingBag(10, 3)(ids[mask], torch.tensor(lengths))
nn.EmbeddingBag(10, 3)(ids, torch.tensor([0, 2, 6]))
[mask-keyword]
attention(x, x, x, attention_mask=attention_mask)
encoder()(zeros(3, 4, 8), key_padding_mask=padding)
F.scaled_dot_product_attention(q, k, v, key_padding_mask=padding)
[transformer-batch-first]
nn.Transformer(5, 1, 1, 1, 8)(x, x[:, :2])
[mask-width]
x = F.pad(x, (0, 0, 0, 2)); x * mask[..., None]
x = x[:, :3]; x[mask]
[mask-dtype]
mask = mask.float(); ~mask
1 - mask
mask = mask.float(); x[mask]
mask = mask.float(); torch.where(mask[..., None], x, 0)
[unrelated]
a, mask = zeros(2, 8, 8), zeros(2, 6, 6); a * mask
a, mask = zeros(2, 8, 8), zeros(2, 6, 6).bool(); a[mask]
a, mask = zeros(2, 3, 8, 8), zeros(2, 1, 6, 6); a * mask
image, mask = zeros(8, 8, 3), zeros(8, 8); image * mask
img, mask = zeros(8, 8, 3), zeros(8, 6).bool(); img[mask]
list(DataLoader([{"image": zeros(3, 4, 4), "meta": None}] * 2, 2))
nn.Conv1d(7, 2, 1)(x)
nn.Conv2d(1, 1, 9)(x[:, None])
x.gather(1, ids)
pos = zeros(3, 4, 6); x + pos
F.cross_entropy(zeros(4, 3), torch.tensor([0, 1]))
1 / 0
{}["lengths"]
(1, 2)[0, 1]
a, b = 1, 2, 3
pair = (x, ids); pair.shape
pair = (zeros(3, 1, 8, 8), torch.tensor([0, 2, 0])); pair.shape
lengths = torch.tensor([2, 4]); x.sum(1) / lengths[:, None]
zeros(3, 4) + zeros(3, 5)
a, b = zeros(3, 7, 5), zeros(3, 9, 5); a * b
out, _ = pad_packed_sequence(packed, batch_first=True); out + zeros(7)
out, _ = pad_packed_sequence(packed, batch_first=True); out @ zeros(7, 2)
packed.data + zeros(3)
a, b = (lambda p: (1, 2, 3))(packed)
x * mask[..., None] + zeros(7)
import pandas; table = pandas.DataFrame({"a": [1], "b": ["x"]}); torch.tensor(table.values)
out, _ = pad_packed_sequence(packed, batch_first=True); out = out[:, 1:]; out + x
packed.data.shape[7]
zeros(3, 4) @ zeros(3, 4)
nn.Linear(4, 2)(x)
nn.Conv2d(3, 4, 1)(zeros(2, 1, 8, 8))
x.view(7, 2)
x.narrow(0, 3, 1)
ids.index_select(0, torch.tensor([9]))
torch.cat([zeros(2, 3), zeros(2, 4)])
parts = [zeros(2, 3, 5), zeros(2, 4, 5)]; torch.cat(parts)
images = [zeros(3, 8, 8), zeros(3, 9, 7)]; torch.stack(images)
list(DataLoader([zeros(3, 8, 8), zeros(3, 9, 7)], 2))
float(x)
range(ids)
torch.tensor([float(row) for row in rows])
table = np.array([[1, "a"]], object); torch.tensor(table)
torch.tensor(["cat", "dog"])
np.zeros(3)[0] = [1, 2]
F.cross_entropy(zeros(3, 10), torch.tensor([1, 2, 10]))
F.cross_entropy(zeros(3, 10), torch.tensor([1, 2]))
F.scaled_dot_product_attention(q, zeros(3, 3, 4, 5), zeros(3, 3, 4, 5))
nn.MultiheadAttention(4, 1, batch_first=True)(x, x, x, key_padding_mask=padding)
pad_sequence(1 / 0 for row in rows)
list(DataLoader(rows, 3, collate_fn=lambda items: zeros(2) + zeros(3), num_workers=1))
torch.stack([zeros(3, 8, 8), zeros(1, 8, 8)])
list(DataLoader([zeros(3, 8, 8), zeros(3, 8, 9)], 2))
pair = [np.ones(2), np.ones(2)]; torch.stack(pair)
x[torch.tensor([3])]
~x
lengths = torch.tensor(lengths); x[:, lengths + 3]
lengths = torch.tensor(lengths); x.sum(1) / lengths[:, None] + zeros(7)
pack(x, lengths).data[0, 0, 0]
(x, ids)[0].shape[0, 1]
None.shape
raise MemoryError
"""

CUDA = """
[mask-device]
x = x.cuda(); x * mask[..., None]
x = x.cuda(); x.masked_fill(padding[..., None], 0)
x, lengths = x.cuda(), torch.tensor(lengths).cuda(); torch.arange(4) < lengths[:, None]
x, lengths = x.cuda(), torch.tensor(lengths); x.sum(1) / lengths[:, None]
x = x.cuda(); attention.cuda()(x, x, x, key_padding_mask=padding)
x, q = x.cuda(), q.cuda(); F.scaled_dot_product_attention(q, q, q, attn_mask=mask[:, None, None])
[two-devices]
model = layer.cuda(); model(x)
model = layer; x[mask.cuda()]
model = layer.cuda(); F.cross_entropy(logits.cuda().flatten(0, 1), labels.flatten())
[lengths-device]
x, lengths = x.cuda(), torch.tensor(lengths).cuda(); pack(x, lengths)
x, lengths = x.cuda(), torch.tensor([4, 2, 1]).cuda(); pack_padded_sequence(x, lengths, True)
"""

TRANSFORMERS_SETUP = (
    TORCH_SETUP
    + """
import tokenizers, transformers
from transformers import DataCollatorForLanguageModeling as Modeling, DataCollatorWithPadding as Padding

words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"end": 0, "a": 1, "b": 2}, "end"))
words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="end")
texts, batch = ["a end", "a b a end"], {"input_ids": ids}
dataset = [{"input_ids": row, "labels": row} for row in lists]
tiny = dict(vocab_size=10, hidden_size=4, num_hidden_layers=1, num_attention_heads=1, bos_token_id=0, eos_token_id=0)

def padder():
    tokenizer.pad_token = "end"
    return tokenizer
"""
)

TRANSFORMERS = """
[tokenizer-pad-token]
tokenizer(texts, padding=True)
Padding(tokenizer)([{"input_ids": row} for row in lists])
Modeling(tokenizer, mlm=False)(lists)
[model-pad-token]
model = transformers.GPT2ForSequenceClassification(transformers.GPT2Config(**tiny)); model(**batch)
batch["labels"] = ids; model = transformers.T5ForConditionalGeneration(transformers.T5Config(**tiny, d_ff=4, num_decoder_layers=1, pad_token_id=None, decoder_start_token_id=0)); model(**batch)
[collator-labels]
Padding(padder())(dataset)
Modeling(padder(), mlm=False)(dataset)
list(DataLoader(dataset, 3, collate_fn=Padding(padder()), num_workers=1))
padder(); transformers.default_data_collator(dataset)
[labels-ragged]
labels = lists; Padding(padder())([{"input_ids": row, "ner_tags": row} for row in labels])
[collator-other-entry]
dataset = [{"input_ids": row, "word_ids": row} for row in lists]; Padding(padder())(dataset)
[ragged-rows]
rows = lists; tokenizer(texts, return_tensors="pt")
[unrelated]
Padding(padder())([{"input_ids": row, "labels": "positive"} for row in lists])
"""

TF_SETUP = """
import numpy as np, tensorflow as tf, keras
from tensorflow.io import FixedLenFeature as Fixed, FixedLenSequenceFeature as Steps
from tensorflow.io import parse_sequence_example as parse_batch, parse_single_sequence_example as parse
from keras.src.backend.tensorflow.rnn import _assert_valid_mask as check_for_cudnn
Dataset, layers = tf.data.Dataset, keras.layers

def make(steps):
    example = tf.train.SequenceExample()
    example.context.feature["label"].int64_list.value.append(1)
    for step in steps:
        example.feature_lists.feature_list["beats"].feature.add().int64_list.value.extend(step)
    return example

def write(compression="", cut=0):
    with tf.io.TFRecordWriter(path, compression) as writer:
        writer.write(record)
    with open(path, "r+b") as file:
        file.truncate(len(file.read()) - cut)

def length(row, *rest):
    return tf.shape(row)[0]

def model():
    return keras.Sequential([keras.Input((None, 5)), layers.LSTM(2)])

lists, lengths, longest, max_length, vocab_size = [[4, 9], [7, 3, 8, 5], [6]], [2, 4, 1], 4, 3, 10
rows = [np.arange(n * 5, dtype="float32").reshape(n, 5) + n / 8 for n in lengths]
box = np.empty(3, object)
box[:] = rows
x, mask, ids = np.ones((3, 4, 5), "float32"), tf.sequence_mask(lengths), lists
ds = Dataset.range(1, 5).map(tf.range)
labels, logits = tf.sparse.from_dense([[1], [2], [3]]), tf.zeros((3, 4, 6))
example, key = make([[1], [2]]), "beats"
record = example.SerializeToString()
records, context, spec = [record, record], {"label": Fixed([], tf.int64)}, {key: Steps([], tf.int64)}
"""

TF = """
[tf-ragged-rows]
rows = lists; Dataset.from_tensor_slices(rows)
rows = [[1], [], [2.5, 3.5]]; tf.constant(rows)
tf.constant(rows)
tf.stack(rows)
rows = [tf.constant(row) for row in lists]; tf.convert_to_tensor(rows)
tf.function(lambda: tf.constant(lists))()
tf.function(lambda: tf.stack([tf.constant(row) for row in lists]))()
[tf-object-array]
rows = box; tf.convert_to_tensor(rows)
rows = box; Dataset.from_tensor_slices(rows)
rows = box; model().predict(rows, verbose=0)
[tf-batch-ragged]
list(ds.batch(3))
list(ds.padded_batch(2).rebatch(3))
list(ds.bucket_by_sequence_length(length, [3], [2, 2], no_padding=True))
list(ds.map(lambda row: tf.py_function(lambda v: v, [row], tf.int64)).ragged_batch(3))
net = keras.Sequential([layers.Embedding(9, 2)]); net.predict(ds.batch(3), verbose=0)
list(ds.map(lambda row: row[:, None]).batch(3, num_parallel_calls=2))
[tf-generator-shape]
list(Dataset.from_generator(lambda: iter(rows), output_signature=tf.TensorSpec([2, 5])))
[tf-batch-size]
ds.padded_batch(0)
ds.padded_batch(2.5)
ds.padded_batch([None])
ds.batch(0)
ds.batch(None)
[tf-pad-too-small]
list(ds.padded_batch(3, [3]))
list(ds.bucket_by_sequence_length(length, [3], [2, 2], padded_shapes=[3]))
list(ds.sparse_batch(3, [3]))
[tf-padded-shapes]
ds = ds.map(lambda row: (row, 0.5)); ds.padded_batch(3, [None])
ds.padded_batch(3, [None, None])
ds.padded_batch(3, ([None], []))
ds.padded_batch(3, [2.5])
ds.padded_batch(3, [-2])
ds = ds.map(lambda row: (row, 0.5)); ds.padded_batch(3, ([None],))
ds = ds.map(lambda row: (row, 0.5)); ds.padded_batch(3, ([None], [None]))
ds = ds.map(lambda row: (row, 0.5)); ds.padded_batch(3, ([None], None))
ds = ds.map(lambda row: {"a": row, "b": 0.5}); ds.padded_batch(3, {"a": [None], "c": []})
ds = ds.map(lambda row: (row, 0.5)); ds.bucket_by_sequence_length(length, [3], [2, 2], padded_shapes=[None])
[tf-padding-values]
ds = ds.map(lambda row: (tf.strings.as_string(row), True)); ds.padded_batch(3, padding_values=0)
ds = ds.map(lambda row: (row, 0.5)); ds.padded_batch(3, padding_values=-1)
ds.padded_batch(3, padding_values=np.array([0]))
ds.padded_batch(3, padding_values=(0, 0))
ds = ds.map(lambda row: {"a": row, "b": 0.5}); ds.padded_batch(3, padding_values={"a": np.int64(0)})
ds.bucket_by_sequence_length(length, [3], [2, 2], padding_values=-1)
[tf-pad-unparsed]
ds, lists = Dataset.from_tensor_slices(records), spec; ds.padded_batch(2, [None])
ds, lists = Dataset.from_tensor_slices(records), spec; ds.padded_batch(2, {"beats": [None]})
[tf-pad-sparse]
ds = ds.map(lambda row: {"a": tf.sparse.from_dense(row), "b": 1}); ds.padded_batch(3)
ds = ds.map(lambda row: (tf.sparse.from_dense(row), 1)); ds.padded_batch(3)
ds = ds.map(tf.sparse.from_dense); ds.padded_batch(3)
[tf-pad-ragged]
ds = Dataset.from_tensor_slices(tf.ragged.constant(lists)); ds.padded_batch(3)
[tf-pad-windows]
ds = Dataset.range(5).window(2); ds.padded_batch(3)
[tf-unknown-rank]
ds = ds.map(lambda row: tf.py_function(lambda v: v, [row], tf.int64)); ds.padded_batch(3)
ds = ds.map(lambda row: (tf.py_function(lambda v: v[:, None], [row], tf.int64), 1)); ds.padded_batch(3)
[tf-part-rank]
ds = ds.map(lambda row: tf.py_function(lambda v: v, [row], tf.int64)); list(ds.padded_batch(3, [None, None]))
ds = Dataset.from_generator(lambda: ((row, 1) for row in rows), (tf.float32, tf.int32)); list(ds.padded_batch(3, ([None], [])))
ds = Dataset.from_generator(lambda: ({"x": row, "y": 1} for row in lists), {"x": tf.int32, "y": tf.int32}); list(ds.padded_batch(3, {"x": [None], "y": [None]}))
[tf-bucket-sizes]
ds.bucket_by_sequence_length(length, [3], [2])
ds.bucket_by_sequence_length(length, [3], 2)
ds.bucket_by_sequence_length(length, [2.5], [2, 2])
ds.bucket_by_sequence_length(length, [3], [2, 1.5])
[tf-bucket-window]
boundaries, sizes = [3], [2, 0]; list(ds.bucket_by_sequence_length(length, boundaries, sizes))
[tf-bucket-boundary]
list(ds.bucket_by_sequence_length(length, [3, 4], [2, 2, 2], pad_to_bucket_boundary=True))
[tf-bucket-length]
ds = ds.map(lambda row: (row, 0.5)); ds.bucket_by_sequence_length(lambda row: tf.shape(row)[0], [3], [2, 2])
ds.bucket_by_sequence_length(lambda row: row.shape[0], [3], [2, 2])
ds.bucket_by_sequence_length(len, [3], [2, 2])
ds.bucket_by_sequence_length(lambda row: tf.shape(row, tf.int64)[0], [3], [2, 2])
ds.map(lambda row: {"a": row}).bucket_by_sequence_length(length, [3], [2, 2])
ds.bucket_by_sequence_length(lambda row: tf.shape(row)[1], [3], [2, 2])
ds.bucket_by_sequence_length(lambda row: len(row.numpy()), [3], [2, 2])
ds.bucket_by_sequence_length(lambda row: 1.5, [3], [2, 2])
[parse-missing-list]
record = make([]).SerializeToString(); parse(record, sequence_features=spec)
parse_batch(records, sequence_features={"label": Steps([], tf.int64)})
list(Dataset.from_tensor_slices(records).map(lambda r: parse(r, None, {"beat": Steps([], tf.int64)})))
[parse-dtype]
parse(record, sequence_features={key: Steps([], tf.float32)})
parse(record, sequence_features={key: tf.io.VarLenFeature(tf.string)})
parse(record, sequence_features={key: Steps([], tf.int32)})
parse(record, sequence_features={key: tf.io.VarLenFeature(tf.int32)})
parse(record, sequence_features={key: tf.io.RaggedFeature(tf.float32)})
parse(record, {"label": Fixed([], tf.float32)})
parse(record, {"label": Fixed([], tf.int32)})
Dataset.from_tensor_slices(records).map(lambda r: parse(r, None, {key: Steps([], tf.int32)}))
parse(record, sequence_features={key: Steps([], int)})
[parse-step-shape]
record = make([[1], [2, 3]]).SerializeToString(); parse(record, sequence_features=spec)
parse(record, sequence_features={key: Steps([3], tf.int64)})
parse(record, sequence_features={key: Steps([None], tf.int64)})
Dataset.from_tensor_slices(records).map(lambda r: parse(r, None, {key: Steps([None], tf.int64)}))
[parse-spec-misplaced]
parse(record, spec)
parse(record, sequence_features={key: Fixed([], tf.int64)})
Dataset.from_tensor_slices(records).map(lambda r: parse(r, spec))
[parse-context]
lists = spec; parse(record, {key: Fixed([], tf.int64)})
lists = spec; parse(record, {"label": Fixed([2], tf.int64)})
lists = spec; parse(record, {"label": Fixed([None], tf.int64)})
[parse-as-example]
lists = spec; tf.io.parse_single_example(record, spec)
lists = spec; tf.io.parse_single_example(record, {key: Fixed([], tf.int64)})
[parse-batch]
lists = spec; parse(records, context, lists)
lists = spec; parse_batch([records], context, lists)
lists = spec; Dataset.from_tensor_slices(records).batch(2).map(lambda r: parse(r, context, lists))
[parse-arguments]
parse(example, context)
parse(record)
parse(record, sequence_features=[key])
parse(record, sequence_features={key: tf.int64})
parse(record, sequence_features={key: Steps([], tf.int64, default_value=-1)})
parse(record, {"label": Fixed([], tf.int64, default_value=[1, 2])})
parse(3, context)
parse(record, sequence_features={key: Steps(tf.int64, [])})
parse(record, sequence_features={key: Steps(None, tf.int64)})
[parse-result]
lists = spec; labels, steps = tf.io.parse_sequence_example(records, context, lists)
lists = spec; labels, steps, lengths = parse(record, context, lists)
lists = spec; parse(record, context, lists)[key]
[record-compression]
write("GZIP"); list(tf.data.TFRecordDataset(path))
write(); list(tf.data.TFRecordDataset(path, "GZIP"))
[record-truncated]
write(cut=9); list(tf.data.TFRecordDataset(path))
[keras-ragged]
model().predict(rows, verbose=0)
rows = lists; model().predict(rows, verbose=0)
rows = lists; layers.Embedding(10, 2)(rows)
[keras-ragged-tensor]
x = tf.ragged.constant(rows, ragged_rank=1); layers.LSTM(2)(x)
x = tf.ragged.constant(rows, ragged_rank=1); keras.Sequential([layers.Embedding(9, 2), layers.GRU(2)]).predict(ds.ragged_batch(3), verbose=0)
[keras-rank]
x = x[..., 0]; layers.LSTM(2)(x)
x = x[..., None]; layers.Bidirectional(layers.GRU(2), name="both")(x)
x = x[..., 0]; model().predict(x, verbose=0)
[keras-stacked-rnn]
keras.Sequential([keras.Input((None, 5)), layers.LSTM(2), layers.LSTM(2)])
keras.Sequential([layers.Bidirectional(layers.LSTM(2)), layers.Dropout(0.1), layers.GRU(2)])(x)
layers.LSTM(2)(layers.LSTM(2)(keras.Input((None, 5))))
first = layers.LSTM(2); layers.LSTM(2)(first(x))
[keras-rnn-arguments]
x = x[..., :3]; model()(x)
layers.LSTM(2)(x, mask=mask[:, :3])
layers.LSTM(2)(x, initial_state=[tf.zeros((2, 2))] * 2)
x = x[..., :3]; model().predict(x, verbose=0)
layers.LSTM(2)(x, mask=tf.constant(lengths))
layers.LSTM(2)(x[:, :0])
start = keras.Input((6, 5)); keras.Model(start, layers.GRU(2)(start))(x)
[keras-embedding-range]
ids = np.array([[1, 7], [2, -1]]); layers.Embedding(5, 2)(ids)
ids = np.array([[1, 7]]); keras.Sequential([layers.Embedding(5, 2)]).predict(ids, verbose=0)
[keras-attention-mask]
layers.MultiHeadAttention(2, 2)(x, x, attention_mask=mask)
[keras-pad-text]
rows = [["a"], ["b", "c"]]; keras.utils.pad_sequences(rows)
rows = [["a"], ["b", "c"]]; keras.utils.pad_sequences(rows, value="")
rows = [["a"], ["b", "c"]]; keras.utils.pad_sequences(rows, dtype="float32")
[keras-pad-arguments]
keras.utils.pad_sequences(rows, padding="right")
keras.utils.pad_sequences([1, 2])
keras.utils.pad_sequences([np.ones((2, 3)), np.ones((2, 4))])
keras.utils.pad_sequences(rows, maxlen=-1)
keras.utils.pad_sequences(rows, value=None)
keras.utils.pad_sequences([])
[tf-batch-arguments]
ds.batch(3, padded_shapes=[None])
ds.padded_batch(3, padding_value=0)
ds.padded_batch()
ds.bucket_by_sequence_length(length, [3])
ds.bucket_by_sequence_length(length, [3], batch_size=2)
[tf-bucket-unknown-rank]
ds = ds.map(lambda row: tf.py_function(lambda v: v, [row], tf.int64)); ds.bucket_by_sequence_length(length, [3], [2, 2])
[parse-not-a-record]
write(); lists = spec; parse(record[:-2], context, lists)
write(); lists = spec; tf.train.SequenceExample.FromString(record[:-2])
[tf-mask-feature-axis]
mask = tf.cast(mask, tf.float32); x = tf.constant(x); x * mask
[keras-cudnn-padding]
check_for_cudnn(mask[:, ::-1])
tf.function(check_for_cudnn)(tf.sequence_mask([2, 0]))
[tf-ctc-lengths]
tf.nn.ctc_loss(labels, logits, None, [4, 8, 2], logits_time_major=False, blank_index=0)
tf.compat.v1.nn.ctc_loss(labels, logits, lengths)
tf.nn.ctc_greedy_decoder(tf.transpose(logits, [1, 0, 2]), [4, 8, 2])
[tf-ctc-too-few-frames]
labels = tf.sparse.from_dense([[1, 2], [2, 0], [3, 4]]); tf.nn.ctc_loss(labels, logits, None, lengths, False, blank_index=0)
[unrelated]
image, mask = tf.ones((8, 8, 3)), tf.ones((8, 8)); image * mask
tf.ones((3, 4)) + tf.ones((3, 5))
list(Dataset.range(2).map(lambda i: tf.ones((8 + i, 8 + i, 3))).batch(2))
tf.ones((3, 4)) @ tf.ones((3, 4))
tf.gather(tf.ones(3), [7])
tf.nest.assert_same_structure((1, 2), (1,))
tf.constant(None)
layers.Conv1D(2, 1)(x[..., 0])
keras.Sequential([keras.Input((4,)), layers.Dense(2)]).predict(x[:, 0], verbose=0)
net = model(); net.compile(loss="mse"); net.fit(x, np.ones((2, 2)), verbose=0)
ds.bucket_by_sequence_length(lambda row: undefined, [3], [2, 2])
tf.io.parse_single_example(record, {"price": Fixed([], tf.int64)})
list(tf.data.TFRecordDataset(path + ".missing"))
tf.ones((3, 4, 5)) * tf.ones((3, 4))
ds.padded_batch(3, drop_remainder="no")
"""


def table(text):
    """(code, mistake) pairs."""
    for line in text.strip().split("\n"):
        if line.startswith("["):
            code = line[1:-1]
        else:
            yield code, line


SETUPS = {
    "torch": TORCH_SETUP,
    "cuda": TORCH_SETUP,
    "transformers": TRANSFORMERS_SETUP,
    "tensorflow": TF_SETUP,
}
TABLES = {"torch": TORCH, "cuda": CUDA, "transformers": TRANSFORMERS, "tensorflow": TF}
CASES = [(framework, *case) for framework, text in TABLES.items() for case in table(text)]


def machine_for(framework):
    if framework != "cuda":
        return nullcontext()
    from tests.simulated_gpu import simulated_gpu

    return simulated_gpu()


def raised(framework, mistake, path):
    """The error that a mistake raises, and the names that it leaves behind."""
    names = {"path": str(path)}
    if "num_workers" in mistake:
        gc.collect()  # or the fork inherits an earlier loader, and fails to shut it down
    exec(SETUPS[framework], names)
    try:
        exec(mistake, names)
    except Exception as error:
        return error, names
    raise AssertionError(f"This did not raise: {mistake}")
