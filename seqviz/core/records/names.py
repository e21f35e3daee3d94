"""Every rule about names: what a record's key, or a model's parameter, says that its value is."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from ..reading import Role

Trait = Literal[
    "ids",  # the tokens, which a vocabulary spells and the other entries follow
    "hugging face",  # spelled as Hugging Face models take it, so their conventions hold
    "input",  # what a model's main input is usually called
    "attention",  # with more than two axes, a mask of queries by keys
    "per step",  # one value for each step of another entry, never a sequence of its own
    "either way",  # a mask that is True on real steps in some code, and on padding in other code
    "scores",  # a score for each class in each frame, as CTC takes them
    "target",  # of the decoder's side, which has lengths of its own
    "count",  # the lengths, but only as a parameter that a model requires
    "if it fits",  # a name that other things have too, so shape and values must bear it out
    "cache",  # what a model kept of earlier steps
    "foreign",  # not about the first input: the targets, a memory, the heads
]

_OF = r"(?:(?P<of>.+)_)?"
# The first row that matches counts. The group `of` names the entry that this one describes.
_TABLE: list[tuple[str, Role | None, tuple[Trait, ...]]] = [
    (r"(\w+_)?(head|cross_attention)_mask", "other", ("foreign",)),
    (r"(special_tokens|global_attention)_masks?", "other", ("per step", "foreign")),
    (r"(\w+_)?(type_ids|segment_ids|word_ids|offset_mapping|weights?|pos)", "other", ("per step",)),
    (rf"{_OF}key_padding_masks?", "key padding mask", ()),
    (rf"{_OF}attention_masks?", "mask", ("hugging face", "attention")),
    (r"attn_masks?", None, ("either way", "per step", "attention")),
    (r"(input_)?masks?", "mask", ("either way",)),
    (r"(?P<of>loss|labels?|completion|assistant|response|action)_masks?", "loss mask", ()),
    (rf"{_OF}masks?", None, ("either way", "per step")),
    (rf"{_OF}position_ids", "positions", ()),
    (rf"{_OF}pos_ids|positions", "positions", ("if it fits",)),
    (r"past_key_values|cache_(position|params)", "per row", ("cache",)),
    (r"cu_seq_?len(gth)?s(_[qk])?", "offsets", ()),
    (r"\w+_grid_thw|image_sizes", "per row", ()),
    (r"seq_idx", "document ids", ()),
    (r"document_ids", "document ids", ("if it fits",)),
    (
        r"(?!max|min_|total)(?:(?P<of>.+?(?=_)|[a-z]|src|tgt)_?)??"
        r"((seq|sequence|valid)_?)?len(gth)?s?",
        "lengths",
        (),
    ),
    (r"n", None, ("count",)),
    (r"labels?|label_ids", "labels", ("hugging face",)),
    (r"(\w+_)?tags?(_ids)?", "labels", ("per step",)),
    (r"(\w+_)?(labels?|targets?)(_ids|_tokens)?", "labels", ()),
    (r"(tgt|trg|ys?)(_(ids|tokens|out|output|y|true|pad))?", "labels", ()),
    (r"(\w+_)?input_ids", "values", ("ids", "hugging face")),
    (r"input_features", "values", ("input", "hugging face")),
    (r"(\w+_)?(token_ids|tokens)|ids", "values", ("ids",)),
    (r"(\w+_)?(log_?probs|logits|emissions)", "values", ("scores",)),
    (r"xs?|inputs?|src|source|text|words|frames|features|(input_)?values", "values", ("input",)),
]
_TARGET = re.compile(r"(targets?|tgt|trg|out(put)?s?|dec(oder)?|labels?|ys?|o(?=len))(_|$|len)")
_FOREIGN = re.compile(r"(encoder|memory|cross)_")


@dataclass(frozen=True)
class Name:
    text: str = ""  # in snake case
    role: Role | None = None
    of: str = ""  # how the name of the entry that it describes begins
    traits: frozenset[Trait] = frozenset()

    @property
    def is_target(self) -> bool:
        return "target" in self.traits


@lru_cache(maxsize=1024)
def named(name: object) -> Name:
    """What a name says.

    >>> named("decoderAttentionMask").role, named("tgt_len").is_target, named("max_len").role
    ('mask', True, None)
    """
    if not isinstance(name, str):
        return Name()
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|[-\s]+", "_", name.strip()).lower()
    traits: set[Trait] = {"target", "foreign"} if _TARGET.match(text) else set()
    if _FOREIGN.match(text):
        traits.add("foreign")
    for pattern, role, own in _TABLE:
        if match := re.fullmatch(pattern, text):
            traits.update(own, ("target", "foreign") if role == "labels" else ())
            return Name(text, role, match.groupdict().get("of") or "", frozenset(traits))
    return Name(text, traits=frozenset(traits))


def role_of(name: object) -> Role | None:
    return named(name).role
