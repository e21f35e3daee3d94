"""Fold the answer to each Predict question, which a page would otherwise show at once."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

_PREDICT = re.compile(r"^\*\*Predict\b", re.MULTILINE)
# A paragraph, with the list, table or code that it introduces.
_PARAGRAPH = re.compile(r"(?:```.*?```|.)+?(?:\n\n+(?![-*] |\d\. |\||```)|\Z)", re.DOTALL)
_RESULT = re.compile(r"[\[(]-?\d[^\[\]()\n]*,[^\[\]()\n]*[\])]")  # such as [4, 3, 1] or (14, 3)


def fold_answers(cells: list[NotebookNode]) -> Iterator[NotebookNode]:
    """The cells, with a fold around the output after a question, and the prose that explains it."""
    waiting = list(cells)
    while waiting:
        cell = waiting.pop(0)
        yield cell
        is_question = cell.cell_type == "markdown" and _PREDICT.search(cell.source)
        if not (is_question and waiting and waiting[0].cell_type == "code"):
            continue
        code = []
        while waiting and waiting[0].cell_type == "code":
            code.append(waiting.pop(0))
        while code and not code[0].outputs:
            yield code.pop(0)
        if not code:
            continue
        asked, *further = code
        printed = "".join(output.get("text", "") for cell in code for output in cell.outputs)
        explanation = _explanation(waiting[0].source, printed) if waiting else ""
        if explanation:
            waiting[0].source = waiting[0].source.removeprefix(explanation)
        yield new_code_cell(asked.source, metadata=asked.metadata)
        yield new_markdown_cell('<details class="answer"><summary>Show the answer</summary>')
        yield new_code_cell(
            asked.source, outputs=asked.outputs, metadata={"tags": ["remove-input"]}
        )
        yield from further
        yield new_markdown_cell(f"{explanation}\n\n</details>")


def _explanation(prose: str, printed: str) -> str:
    """The start of the prose that belongs to the answer above it: all, as far as a heading.

    Where a question or code comes first, the paragraph before it introduces it, and stays in
    sight, unless it is the only one or it quotes the answer.
    """
    paragraphs = []
    for paragraph in _PARAGRAPH.findall(prose):
        if paragraph.startswith(("#", "<details")):
            return "".join(paragraphs)
        if _PREDICT.match(paragraph):
            break
        paragraphs.append(paragraph)
    if len(paragraphs) > 1 and not any(r in paragraphs[-1] for r in _RESULT.findall(printed)):
        paragraphs.pop()
    return "".join(paragraphs)
