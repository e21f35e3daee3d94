"""Use a lesson as a learner does: change its data, run its cells, and work its widgets."""

import ast
import io
from contextlib import redirect_stdout

import nbformat


def run_cell(source, namespace):
    """Run a cell, and return the value of its last line, which a notebook would show."""
    body = ast.parse(source).body
    last = body.pop().value if isinstance(body[-1], ast.Expr) else ast.Constant(None)
    exec(compile(ast.Module(body, []), "<cell>", "exec"), namespace)
    return eval(ast.unparse(last), namespace)


def text_of_cell(source, namespace):
    with redirect_stdout(io.StringIO()) as printed:
        shown = run_cell(source, namespace)
    if isinstance(getattr(shown, "error", None), Exception):
        raise shown.error
    return printed.getvalue() + ("" if shown is None else f"{shown!r}\n")


def run(path, changes=None, twice=False):
    """Run a lesson's cells, but for its exercises, and return its names and all that it shows.

    `changes` maps a piece of its code to what a learner has put there. With `twice`, every cell
    is run again at once and again at the end, and must show the same each time.
    """
    import matplotlib.pyplot as plt

    cells = nbformat.read(path, as_version=4).cells
    sources = [c.source for c in cells if c.cell_type == "code" and "course.grade(" not in c.source]
    for old, new in (changes or {}).items():
        assert any(old in source for source in sources), f"the lesson has no {old!r}"
        sources = [source.replace(old, new) for source in sources]
    sources = [source.replace("plt.show()", "plt.close()") for source in sources]

    plt.switch_backend("agg")
    namespace, texts = {}, []
    for source in sources:
        texts.append(text_of_cell(source, namespace))
        assert not twice or text_of_cell(source, namespace) == texts[-1], source
    for source, text in zip(sources, texts, strict=True) if twice else ():
        assert text_of_cell(source, dict(namespace)) == text, source
    return namespace, "".join(texts)


def positions(control):
    """Every option of a choice, or both ends of a slider."""
    if hasattr(control, "options"):
        return [("index", index) for index in range(len(control.options))]
    if isinstance(control.value, bool):
        return [("value", False), ("value", True)]
    if hasattr(control, "max"):
        return [("value", control.min), ("value", control.max)]
    return [("value", control.value)]


def work(widget, intended=()):
    """Move each control to each of its positions, then all of them to one end and to the other.

    It must always draw, or show one of the `intended` exceptions, which are given by name.
    """
    controls, drawn = widget.controls, {str(widget)}

    def move(control, trait, value):
        setattr(control, trait, value)
        values = {name: control.value for name, control in controls.items()}
        if widget.error and type(widget.error).__name__ not in intended:
            raise AssertionError(f"The widget fails at {values}") from widget.error
        drawn.add(str(widget))

    for control in controls.values():
        start = control.value
        for position in positions(control):
            move(control, *position)
        move(control, "value", start)
    for end in (0, -1):
        for control in controls.values():
            move(control, *positions(control)[end])
    assert len(drawn) > 1, "No control changes what the widget shows."


def work_cell(source, namespace, intended=()):
    work(run_cell(source, namespace), intended)
