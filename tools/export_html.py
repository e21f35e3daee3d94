"""Export the lessons, with their stored outputs, as pages that work offline.

python tools/export_html.py FOLDER
"""

import re
import shutil
import sys
from pathlib import Path

import nbformat
from nbconvert import HTMLExporter

from seqviz.cli import packaged_lessons

# JupyterLab's look, without its scripts from a CDN. A picture's text form is its alt text.
TEMPLATE = """
{%- extends "lab/index.html.j2" -%}
{%- block html_head_js %}{% endblock -%}
{%- block html_head_js_mathjax %}{% endblock -%}
{%- block html_head_js_mermaidjs %}{% endblock -%}
{%- block html_head_css -%}
<style>
  main { max-width: 70rem; margin: auto }
  summary { cursor: pointer }
</style>
{%- endblock -%}
{%- block data_png scoped -%}
{%- set width = output | get_metadata("width", "image/png") -%}
<div class="jp-RenderedImage jp-OutputArea-output">
<img src="data:image/png;base64,{{ output.data["image/png"] | e }}"
     alt="{{ output.data["text/plain"] | e }}"{% if width %} width="{{ width | e }}"{% endif %}>
</div>
{%- endblock -%}
"""


def page(lesson: Path) -> str:
    notebook = nbformat.read(lesson, as_version=4)
    notebook.metadata.title = notebook.cells[0].source.splitlines()[0].lstrip("# ")
    exporter = HTMLExporter(
        raw_template=TEMPLATE, exclude_input_prompt=True, exclude_output_prompt=True
    )
    html, _ = exporter.from_notebook_node(notebook)
    return re.sub(r'(href="\d\d_\w+)\.ipynb', r"\1.html", html)


if __name__ == "__main__":
    site = Path(sys.argv[1])
    site.mkdir(parents=True, exist_ok=True)
    lessons = packaged_lessons()
    for lesson in lessons:
        (site / f"{lesson.stem}.html").write_text(page(lesson), encoding="utf-8")
    index = shutil.copyfile(site / f"{lessons[0].stem}.html", site / "index.html")
    print(f"Exported {len(lessons)} lessons. Open {index}.")
