"""Write docs/troubleshooting.md from explain's table: `python -m tools.write_troubleshooting`.

Every mistake of the tests is raised, so the page quotes the frameworks' real words.
"""

import re
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

from seqviz.debug.explain import Rule, holds, rules
from seqviz.debug.explain.evidence import gather
from tests.debug.explain.explain_cases import CASES, machine_for, raised

ROOT = Path(__file__).parents[1]
INTRO = """\
# Troubleshooting

Search this page for a few words of your error, without its numbers; on the course's site, paste
all of it. Or, just after the error, run:

```python
import seqviz as sv

sv.explain()  # the last error; or sv.explain(error) in an except block
```

It gives the same cause and fix, adds your own shapes and lengths from the traceback, and draws
the batch where it can. It runs none of your code. Some messages appear under several headings
here; `explain` tells those apart by your values, and gives no advice on an error of another kind.

- Call it before you change the variables involved: it reads them as they are now.
- An error from a `DataLoader` worker or a running TensorFlow graph arrives as text, so `explain`
  has no values to quote or draw, and misses causes that only values reveal. For a `DataLoader`,
  run again with `num_workers=0`.
- A wrong result with no error is a job for `sv.check(batch)` and `sv.probe(model, batch)`.

Where a fix has code, `rows` is your list of sequences and `ds` your `tf.data.Dataset`. The tests
run that code, and hold its result against the framework. The pad, pack and unpack functions are
those of `torch.nn.utils.rnn`. The messages about two devices are raised by a simulated GPU,
and the one about cuDNN comes from Keras's own check, called on a CPU.

This page is generated from [the table of rules](../seqviz/debug/explain/rules.toml), whose header
says how to add one.
"""


def real_messages() -> dict[str, list[str]]:
    messages = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for framework, code, mistake in CASES:
            with machine_for(framework):
                evidence = gather(raised(framework, mistake, Path(folder, "records"))[0])
            messages[code].append(f"{evidence.kind}: {evidence.gist}".replace(folder, "data"))
    return messages


def entry(rule: Rule, messages: list[str]) -> str:
    # One of each wording, whatever its numbers.
    unlike = {re.sub(r"\d+|\[.*\]|\(.+\)", "", text): text for text in messages[::-1]}
    quotes = sorted(unlike.values(), key=messages.index)
    # A GPU or another release may use words that were not raised here. Short ones are too vague.
    wordings = [w for w in (*rule.says, *rule.proof) if len(w) > 30]
    quotes += [f"… {w} …" for w in wordings if not any(holds(quote, [w]) for quote in quotes)]
    # A list wraps on a narrow screen, where a block of code would not.
    quoted = "\n".join(f"- `` {quote} ``" if "`" in quote else f"- `{quote}`" for quote in quotes)
    fix = f"{rule.fix}\n\n```python\n{rule.example}\n```" if rule.example else rule.fix
    if rule.fix_of:
        other = next(other for other in rules() if other.code == rule.fix_of)
        fix = f"See [{other.title}](#{other.code})."
    heading = f'<a id="{rule.code}"></a>\n\n### {rule.title}'
    return f"{heading}\n\n{quoted}\n\n{rule.cause}\n\n**Fix.** {fix}\n"


def page() -> str:
    table = (ROOT / "seqviz/debug/explain/rules.toml").read_text(encoding="utf-8")
    headings = {code: title for title, code in re.findall(r"# ---- (.*)\n\n\[(.*)\]", table)}
    links = (
        f"- [{t}](#{re.sub('[.,]', '', t).lower().replace(' ', '-')})\n" for t in headings.values()
    )
    parts, messages = [INTRO, "".join(links)], real_messages()
    for rule in rules():
        if rule.code in headings:
            parts.append(f"## {headings[rule.code]}\n")
        parts.append(entry(rule, messages[rule.code]))
    return "\n".join(parts)


if __name__ == "__main__":
    (ROOT / "docs/troubleshooting.md").write_text(page(), encoding="utf-8")
