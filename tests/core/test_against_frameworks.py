import numpy as np
import pytest
import tensorflow as tf
import torch
from hypothesis import example, given, settings
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import seqviz as sv
from tests.containers import CONTAINERS, LENGTHS, numbered, padded, ragged
from tests.pictures import cells, tokens


@pytest.mark.parametrize("container", CONTAINERS)
@settings(max_examples=12)
@given(LENGTHS)
@example([3] * 17)
def test_every_container_gives_the_frameworks_layout_and_its_own_values(container, lengths):
    rows = numbered(lengths)
    batch, how = CONTAINERS[container](rows)
    layout = sv.describe(batch, **how)
    packed = pack_padded_sequence(padded(rows), lengths, batch_first=True, enforce_sorted=False)
    assert layout.lengths.tolist() == pad_packed_sequence(packed)[1].tolist()
    assert layout.lengths.tolist() == ragged(rows).row_lengths().numpy().tolist()
    assert np.array_equal(layout.mask, tf.sequence_mask(lengths))
    assert layout.batch_sizes.tolist() == packed.batch_sizes.tolist()
    assert layout.padding_share == pytest.approx((padded(rows) == 0).double().mean().item())
    expected = {(r, t): str(value) for r, row in enumerate(rows) for t, value in enumerate(row)}
    assert tokens(sv.show(batch, **how)) == expected


@given(LENGTHS)
@example([3] * 17)
def test_a_packed_sequence_gives_its_own_permutation_and_order(lengths):
    packed = pack_padded_sequence(padded(numbered(lengths)), lengths, True, enforce_sorted=False)
    layout = sv.describe(packed)
    assert layout.sorted_indices.tolist() == packed.sorted_indices.tolist()
    assert layout.unsorted_indices.tolist() == packed.unsorted_indices.tolist()
    strip = cells(sv.show(packed))[-len(packed.data) :]
    assert [int(cell.face.text) for cell in strip] == packed.data.tolist()


@given(LENGTHS)
def test_other_input_is_sorted_stably(lengths):
    order = torch.tensor(lengths).argsort(descending=True, stable=True)
    layout = sv.describe(numbered(lengths))
    assert layout.sorted_indices.tolist() == order.tolist()
    assert layout.unsorted_indices.tolist() == order.argsort().tolist()


@settings(max_examples=15)
@given(LENGTHS)
def test_padded_batch_is_read_back(lengths):
    dataset = tf.data.Dataset.from_tensor_slices(ragged(numbered(lengths))).map(lambda row: row)
    batch = next(iter(dataset.padded_batch(len(lengths))))
    assert sv.describe(batch).lengths.tolist() == lengths


@given(LENGTHS)
def test_left_padding_is_found_however_it_is_told(lengths):
    batch = padded(numbered(lengths), padding_side="left")
    for how in ({"side": "left"}, {"lengths": lengths}, {"mask": batch > 0}):
        assert np.array_equal(sv.describe(batch, batch_first=True, **how).mask, batch > 0)


@given(LENGTHS)
def test_every_address_indexes_the_real_tensor(lengths):
    rows = numbered(lengths)
    for batch_first in (True, False):
        batch = padded(rows, batch_first=batch_first)
        order = torch.tensor(lengths).argsort(descending=True, stable=True)
        by_length = batch.index_select(int(not batch_first), order)
        data = pack_padded_sequence(by_length, sorted(lengths)[::-1], batch_first).data
        real = {"padded": batch, "sorted": by_length, "data": data}
        scene = sv.show(batch, batch_first=batch_first, view="packed")._scene
        assert len(scene.addresses) == sum(lengths)
        for address in scene.addresses.values():
            value, *places = address.split("   ")
            assert [eval(place, real).item() for place in places] == [int(value)] * 3
