"""A small fine-tuning set, a byte-level tokenizer trained on it, and a loader to plant bugs in."""

import functools
import random

import tokenizers
import transformers
from torch.utils.data import DataLoader

_FACTS = [
    "The shop in {city} sold more {goods} in May.",
    "A delivery to {city} came three days late.",
    "The price of {goods} rose again.",
]
_ADVICE = ["It should order more {goods} before the winter.", "Late deliveries cost it customers."]


def _pair(rng):
    names = {
        "city": rng.choice(["Lima", "Oslo", "Hanoi"]),
        "goods": rng.choice(["tea", "boots", "lamps"]),
    }
    facts = " ".join(rng.choices(_FACTS, k=rng.randint(1, 5)))
    advice = rng.choices(_ADVICE, k=rng.randint(0, 2))
    prompt = f"Report: {facts} How is the shop in {{city}} doing?\nAnswer:"
    answer = " ".join([" Sales in {city} keep growing.", *advice])
    return prompt.format(**names), answer.format(**names)


PAIRS = [_pair(random.Random(seed)) for seed in range(200)]


@functools.cache
def tokenizer():
    model = tokenizers.ByteLevelBPETokenizer()
    special = ["<pad>", "<s>", "</s>", "<unk>", "<|end_of_turn|>"]
    model.train_from_iterator(map("".join, PAIRS), special_tokens=special, show_progress=False)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(model.to_str()),
        **{
            f"{name}_token": t
            for name, t in zip(["pad", "bos", "eos", "unk"], special[:4], strict=True)
        },
    )


def examples(start="<s>", end="</s>", prompt_end="", max_length=None):
    """Rows whose answers are trained. By default they are right."""
    rows = []
    for prompt, answer in PAIRS:
        ids = tokenizer().encode(start + prompt + answer + end)[:max_length]
        read = len(tokenizer().encode(start + prompt + prompt_end))
        rows.append({"input_ids": ids, "labels": ([-100] * read + ids[read:])[: len(ids)]})
    return rows


def loader(**options):
    collate = transformers.DataCollatorForSeq2Seq(tokenizer())
    return DataLoader(examples(**options), 8, collate_fn=collate)
