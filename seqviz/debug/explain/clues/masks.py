"""Masks in torch's attention."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ....core.frameworks import is_a
from ..evidence import Evidence
from . import Clue, Seen, about_images, inputs, listing, named, sizes_quoted, tensors_among


def _attention(e: Evidence) -> tuple[tuple[int, ...], int, Any, Any]:
    """The keys' (batch, time), the number of queries, and the two masks."""
    layer, given = e.receiver, e.given
    layer = layer.layers[0] if is_a(layer, "TransformerEncoder") else layer
    first = getattr(layer, "self_attn", layer).batch_first
    query, keys = (given["src"],) * 2 if "src" in given else (given["query"], given["key"])
    shape = tuple(keys.shape[:-1])
    padding = given.get("key_padding_mask", given.get("src_key_padding_mask"))
    pairs = given.get("attn_mask", given.get("src_mask", given.get("mask")))
    return shape if first else shape[::-1], query.shape[-2 if first else 0], padding, pairs


def attention_time_first(e: Evidence) -> Clue:
    layer = getattr(e.receiver, "self_attn", e.receiver)
    return not layer.batch_first and e.given["key_padding_mask"].shape == e.given["key"].shape[:2]


def padding_mask_misshapen(e: Evidence) -> Clue:
    wanted, _, padding, _ = _attention(e)
    text = f"Here the mask has shape {tuple(padding.shape)}, and the keys need {wanted}."
    return tuple(padding.shape) != wanted and Seen(text)


def padding_mask_misplaced(e: Evidence) -> Clue:
    wanted, _, _, pairs = _attention(e)
    return tuple(pairs.shape) in (wanted, wanted[::-1]) and pair_mask_misshapen(e)


def pair_mask_misshapen(e: Evidence) -> Clue:
    keys, queries, _, pairs = _attention(e)
    wanted = queries, keys[-1]
    wrong = pairs.shape[-2:] != wanted or re.search("attn_mask|mask_type == 2", e.message)
    text = f"Here the mask has shape {tuple(pairs.shape)}, and (queries, keys) is {wanted}."
    return bool(wrong) and Seen(text)


def in_attention(e: Evidence) -> Clue:
    return "mask" in e.message or any("multi_head_attention" in call.name for call in e.calls)


def _masks(e: Evidence) -> dict[str, Any]:
    tensors = {} if about_images(e) else tensors_among(e.operands)
    return named(tensors, "mask") | {
        name: x for name, x in tensors.items() if "bool" in str(x.dtype)
    }


def in_sdpa(e: Evidence) -> Clue:
    tensors = tensors_among(e.operands)
    # Queries and keys that disagree with each other fail with the same words.
    agree = len({x.shape[:-2] for name, x in tensors.items() if name not in _masks(e)}) < 2
    masked = bool(_masks(e) or e.words & {"attn_mask", "bool"})
    return "scaled_dot_product_attention" in e.words and masked and agree and Seen(listing(tensors))


def _mask_meets(e: Evidence, test: Callable[[Any, Any], bool]) -> Clue:
    """A mask and a batch for which `test` holds, given their shapes."""
    for name, mask in _masks(e).items():
        for other, x in tensors_among(e.operands).items():
            if mask.ndim > 1 and x.ndim > 2 and x is not mask and test(mask.shape, x.shape):
                return Seen(listing({other: x, name: mask}))
    return False


def mask_lacks_feature_axis(e: Evidence) -> Clue:
    clash = sizes_quoted(e)
    return "unsqueeze" not in e.words and _mask_meets(
        e, lambda mask, x: len(x) == 3 and x[:2] == mask and clash in (set(x[1:]), set(x[:2]))
    )


def mask_lacks_query_axis(e: Evidence) -> Clue:
    return _mask_meets(
        e, lambda mask, x: mask == (x[0], x[-1]) == (x[0], x[-2]) and set(mask) <= sizes_quoted(e)
    )


def mask_other_width(e: Evidence) -> Clue:
    def only_time_differs(mask: Any, x: Any) -> bool:
        steps_fit = mask[2:] in ((), (1,))
        return (
            steps_fit and mask[0] == x[0] and mask[1] != x[1] and {mask[1], x[1]} <= sizes_quoted(e)
        )

    return _mask_meets(e, only_time_differs)


def mask_operand(e: Evidence) -> Clue:
    masks = named(_masks(e), "mask")
    return bool(masks) and Seen(listing(masks))


def in_masked_fill(e: Evidence) -> Clue:
    return bool(e.words & {"masked_fill", "masked_fill_"})


def devices(e: Evidence) -> Clue:
    tensors = tensors_among(inputs(e))
    places = "; ".join(f"{name} is on {x.device}" for name, x in tensors.items())
    return bool(places) and Seen(f"Here {places}.")


def mask_elsewhere(e: Evidence) -> Clue:
    """A mask, or what one is made from, is on the CPU."""
    suspects = tensors_among(_masks(e) | named(e.operands, "lengths")).values()
    return any(x.device.type == "cpu" or "arange" in e.words for x in suspects) and devices(e)
