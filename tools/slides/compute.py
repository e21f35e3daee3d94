"""Run the deck's code, and write its slides as HTML: python -m tools.slides.compute DECK FOLDER"""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from seqviz.widgets.live import LivePicture

from ..recorder.cells import evaluate, run_cell
from ..recorder.recording import first_frame, frame_of, record

SLIDES = "slides.html"
_MARKDOWN = MarkdownIt().enable("table")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_BLOCK = re.compile(r"^```.*?^```$|^\S.*?(?=\n\n|\Z)", re.MULTILINE | re.DOTALL)
_PYTHON = re.compile(r"```python( hidden)?\n(.*)```", re.DOTALL)
_EXPRESSION = re.compile(r"\{\{(.+?)\}\}")
_MINUTES = re.compile(r"(\d+) min\. ")


@dataclass
class Content:
    """HTML for a slide's two columns."""

    words: str = ""
    pictures: str = ""


@dataclass
class Slide:
    part: str
    heading: str
    shown: Content = field(default_factory=Content)
    answer: Content | None = None  # all that follows a Predict question
    notes: str = ""
    is_wide: bool = False


def slides_of(deck: str, folder: Path) -> list[Slide]:
    """The deck's slides, with what their code shows. Widgets' frames go into the folder."""
    slides: list[Slide] = []
    part = ""
    for block in _BLOCK.findall(_COMMENT.sub("", deck)):
        if block.startswith("# "):
            part = block.removeprefix("# ")
        elif block.startswith("## "):
            heading = block.removeprefix("## ").removesuffix(" {wide}")
            slides.append(Slide(part, heading, is_wide=block.endswith(" {wide}")))
        else:
            try:
                _add(block, slides[-1], folder)
            except Exception as error:
                error.add_note(f"This is on the slide {slides[-1].heading!r}.")
                raise
    return slides


def _add(block: str, slide: Slide, folder: Path) -> None:
    content = slide.answer or slide.shown
    if python := _PYTHON.fullmatch(block):
        is_hidden, code = python.groups()
        if not is_hidden:
            content.words += highlight(code, PythonLexer(), HtmlFormatter())
        printed, displayed = run_cell(code)
        if printed:
            content.words += f'<pre class="output">{escape(printed.rstrip())}</pre>'
        content.pictures += "".join(_displayed(result, folder) for result in displayed)
        return
    prose = _EXPRESSION.sub(lambda found: evaluate(found[1]), block)
    if prose.startswith("> "):
        slide.notes += re.sub(r"^> ?", "", prose, flags=re.MULTILINE) + "\n\n"
    elif prose.startswith("**Predict"):
        content.words += f'<p class="question">{_MARKDOWN.renderInline(prose)}</p>'
        slide.answer = Content()
    else:
        content.words += _MARKDOWN.render(prose)


def _displayed(result: Any, folder: Path) -> str:
    if isinstance(result, LivePicture):
        name = record(result, folder)
        return (
            f'<div class="recorded" data-recording="{name}" data-prevent-swipe>'
            f'<div class="still">{_stage(first_frame(name, folder))}</div>'
            '<p class="widget-note">This is a widget, shown as it starts.</p></div>'
        )
    without_controls = LivePicture(lambda: result)
    if without_controls.error:
        raise without_controls.error
    return _stage(frame_of(without_controls))


def _stage(frame: dict[str, str]) -> str:
    return f'<div class="stage"><div class="picture">{frame["picture"]}</div></div>'


def as_html(slides: list[Slide]) -> str:
    """A <section> for each slide. Its notes say at which minute of the class it comes."""
    sections, minute = [], 0
    for slide in slides:
        timed = _MINUTES.match(slide.notes)
        if not timed:
            raise ValueError(f'The notes of {slide.heading!r} must start as "> 2 min. " does.')
        end = minute + int(timed[1])
        notes = f"**Minutes {minute} to {end}.** {slide.notes[timed.end() :]}"
        answer = slide.answer or Content()
        sections.append(
            f'<section data-timing="{60 * (end - minute)}">'
            f'<div class="slide {"wide" if slide.is_wide else "columns"}">'
            f'<p class="part">{escape(slide.part)}</p>'
            f"<h2>{_MARKDOWN.renderInline(slide.heading)}</h2>"
            f'<div class="body"><div class="words">{slide.shown.words}{_folded(answer.words)}</div>'
            f'<div class="pictures">{slide.shown.pictures}{_folded(answer.pictures)}</div></div>'
            f'</div><aside class="notes">{_MARKDOWN.render(notes)}</aside></section>'
        )
        minute = end
    return "\n".join(sections)


def _folded(html: str) -> str:
    return f'<div class="answer fragment" data-fragment-index="0">{html}</div>' if html else ""


if __name__ == "__main__":
    source, target = map(Path, sys.argv[1:])
    computed = as_html(slides_of(source.read_text(encoding="utf-8"), target))
    (target / SLIDES).write_text(computed, encoding="utf-8")
