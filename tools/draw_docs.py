"""Redraw the pictures in docs/images: python tools/draw_docs.py"""

from __future__ import annotations

import io
from pathlib import Path

import torch
import transformers
from live_lab import live_lab
from PIL import Image
from torch.nn.utils.rnn import pack_sequence, pad_sequence

import seqviz as sv
from seqviz.core.reading import ReadOptions, read
from seqviz.drawing.picture import Picture
from seqviz.drawing.scene import prose, stack
from seqviz.drawing.views import panels
from seqviz.drawing.views.visible import Options, VisibleCells
from tests import chats

IMAGES = Path(__file__).parents[1] / "docs" / "images"
VOCAB = "0abcdefghijklmnopqrstuvwxyz"
ROWS = [torch.tensor([VOCAB.index(c) for c in word]) for word in ("to", "model", "a", "pads")]

# Pauses the tokens, so that the film does not depend on the machine's speed, and gives their time.
_HOLD_FLIGHTS = """() => {
    window.flights = document.querySelector('.sv-travellers').getAnimations({subtree: true})
        .filter(flight => flight.playState !== 'finished');
    flights.forEach(flight => flight.pause());
    return Math.ceil(Math.max(...flights.map(flight => flight.effect.getComputedTiming().endTime)));
}"""


def cheat_sheet() -> Picture:
    """Each panel is drawn from the real object, under the call that made it."""

    def panel(draw, batch, call: str, **how) -> panels.Panel:
        visible = VisibleCells(
            read(batch, None, ReadOptions(**how)).main, Options(vocab=VOCAB.__getitem__)
        )
        drawn = draw(visible)
        return drawn._replace(caption=f"{call}\n{drawn.caption}")

    padded = pad_sequence(ROWS, batch_first=True)
    left = pad_sequence(ROWS, batch_first=True, padding_side="left")
    packed = pack_sequence(ROWS, enforce_sorted=False)
    jagged = torch.nested.nested_tensor(ROWS, layout=torch.jagged)
    shelves = [
        [
            panel(panels.ragged, ROWS, "rows"),
            panel(panels.padded, padded, "pad_sequence(rows, batch_first=True)"),
            panel(panels.mask, padded, "arange(5) < lengths[:, None]"),
        ],
        [
            panel(
                panels.padded, pad_sequence(ROWS), "pad_sequence(rows)", batch_first=False
            )._replace(heading="Padded, time first"),
            panel(panels.padded, left, 'padding_side="left"'),
            panel(
                lambda visible: panels.by_length(visible, to_pack=True),
                packed,
                "lengths.sort(descending=True)",
            ),
        ],
        [panel(panels.packed, packed, "pack_sequence(rows, enforce_sorted=False)")],
        [panel(panels.flat, jagged, "nested_tensor(rows, layout=torch.jagged)")],
    ]
    title = prose("One batch, every layout", "title")
    return Picture(stack(title, *map(panels.arranged, shelves), gap=20))


def probe_report() -> sv.Report:
    torch.manual_seed(0)

    class Tagger(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.embed = torch.nn.Embedding(len(VOCAB), 8, padding_idx=0)
            self.lstm = torch.nn.LSTM(8, 6, batch_first=True, bidirectional=True)

        def forward(self, ids: torch.Tensor) -> torch.Tensor:
            return self.lstm(self.embed(ids))[0]

    return sv.probe(Tagger().eval(), *sv.to_tensor(ROWS))


def influence_report() -> sv.Report:
    """A packed row on a small Llama, whose mask of ones lets the documents see each other."""
    documents = [["the", "cat", "sat", "."], ["it", "rains", "today", "."]]
    words = ["<pad>", *dict.fromkeys(word for document in documents for word in document)]
    items = [{"input_ids": list(map(words.index, document))} for document in documents]
    batch = dict(transformers.DataCollatorWithFlattening()(items))
    batch["attention_mask"] = torch.ones_like(batch["input_ids"])
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=len(words), num_hidden_layers=2, **sizes)
    model = transformers.LlamaForCausalLM(config).eval()
    return sv.influence(model, batch, causal=True, vocab=words)


def loader_report() -> sv.Report:
    """A fine-tuning loader whose rows are truncated."""
    return sv.check(chats.loader(max_length=72), vocab=chats.tokenizer())


def explorer_film(path: Path) -> None:
    frames, durations = [], []
    with live_lab() as lab:
        cells = "import seqviz as sv", "sv.explore(['to', 'model', 'a'], view='packed')"
        page = lab.run(*cells, width=1100)
        widget = page.locator(".seqviz-explorer")
        widget.locator("svg.seqviz").wait_for()
        clip = {**widget.bounding_box(), "height": 480}

        def shoot(milliseconds: int, wait: int = 1500) -> None:
            page.wait_for_timeout(wait)
            shot = page.screenshot(clip=clip)
            frames.append(Image.open(io.BytesIO(shot)).convert("RGB"))
            durations.append(milliseconds)

        shoot(1200)
        text = widget.get_by_label("Rows, one a line")
        text.press("Control+End")
        text.press("Enter")
        for letter in "pads":
            text.press(letter)
            shoot(550)
        text.blur()
        for address in ("data[9]", "data[5]"):
            token = widget.locator(".sv-token", has_text=address)
            token.locator("rect").first.hover(position={"x": 4, "y": 14})
            shoot(1500)
        page.mouse.move(0, 0)
        widget.get_by_role("button", name="Move the tokens").click()
        for _ in range(2):  # to sorted, then to packed
            for moment in range(400, page.evaluate(_HOLD_FLIGHTS) + 100, 100):
                page.evaluate(f"flights.forEach(flight => flight.currentTime = {moment})")
                shoot(100, wait=0)
            durations[-1] = 900
            page.evaluate("flights.forEach(flight => flight.finish())")
        widget.get_by_role("button", name="Move the tokens").click()
        for _ in range(5):
            widget.get_by_role("slider", name="Time step").press("ArrowRight")
            shoot(1100)
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=durations, loop=0)


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    packed = pack_sequence(ROWS, enforce_sorted=False)
    sv.show(packed, vocab=VOCAB).save(IMAGES / "packing.png")
    cheat_sheet().save(IMAGES / "layouts.png")
    cheat_sheet().save(IMAGES / "layouts.pdf")
    probe_report().save(IMAGES / "probe.png")
    influence_report().save(IMAGES / "influence.png")
    loader_report().save(IMAGES / "loader.png")
    explorer_film(IMAGES / "explorer.gif")
