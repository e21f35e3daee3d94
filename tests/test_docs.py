import doctest
import re
from pathlib import Path

import pytest

import seqviz as sv

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(name), re.DOTALL)


@pytest.mark.parametrize("name", [f"docs/{p.name}" for p in PAGES[1:] if blocks(p, "pycon")])
def test_the_examples_give_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest("\n".join(blocks(name, "pycon")), {}, name, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert tried and not failed


def test_the_readme_draws_a_batch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("README.md", "python")[0], {})
    assert (tmp_path / "batch.png").read_bytes().startswith(b"\x89PNG")


def test_the_cheat_sheet_has_the_true_numbers():
    layout = sv.describe(["to", "model", "a", "pads"])
    rows = dict(
        re.findall(r"^\| `(\w+)\[.*`(\[.*\])` \|$", text_of("docs/cheatsheet.md"), re.MULTILINE)
    )
    assert rows.pop("offsets") == str([0, *layout.lengths.cumsum().tolist()])
    assert len(rows) == 4
    assert rows == {name: str(getattr(layout, name).tolist()) for name in rows}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r'(?:\]\(|src=")(?!https:|#)([^)"#]+)', prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
