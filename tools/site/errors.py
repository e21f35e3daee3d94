"""The troubleshooting page, and the table by which static/errors.js finds a pasted error in it."""

from __future__ import annotations

import json
import re

from seqviz.debug.explain import rules

_ANCHOR = re.compile(r'<a id="(.*)"></a>\n\n')
# Sphinx could only lead to the top of this long page. errors.js lists its entries instead.
_UNSEARCHED = "---\nnosearch: true\n---\n"
_BOX = """
<div class="paste"><label for="pasted-error">Paste your error, with or without its traceback</label>
<textarea id="pasted-error" rows="3" spellcheck="false"></textarea></div>
<div id="error-matches" role="status"></div>
"""


def troubleshooting_page(text: str) -> str:
    title, rest = _ANCHOR.sub(r"(\1)=\n", text).split("\n", 1)
    return f"{_UNSEARCHED}{title}\n{_BOX}{rest}"


def table_script(text: str) -> str:
    """A script that sets seqvizErrors: each rule's patterns, and its entry's messages."""
    _, *parts = _ANCHOR.split(text)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    entries = [
        {
            "code": rule.code,
            "title": rule.title,
            "cause": rule.cause,
            "fix": rule.fix,
            "says": [*rule.says, *rule.proof],
            "inside": rule.inside,
            "quotes": re.findall(r"^- `+ ?(.*?) ?`+$", sections[rule.code], re.MULTILINE),
        }
        for rule in rules()
        if rule.code in sections
    ]
    return f"seqvizErrors = {json.dumps(entries)};\n"
