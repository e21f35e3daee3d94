"""`explain`: match a framework's error against the table in rules.toml."""

from __future__ import annotations

import re
import sys
import textwrap
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.resources import files

from ..report import Finding, Report
from .clues import Seen, listing
from .evidence import Evidence, attempt, gather

__all__ = ["explain"]
EXHAUSTED = re.compile("Memory|ResourceExhausted|Recursion")


@dataclass(frozen=True)
class Rule:
    """One entry of rules.toml, whose header says what each field means."""

    code: str
    title: str
    cause: str
    fix: str
    example: str = ""
    says: Sequence[str] = ()
    proof: Sequence[str] = ()
    inside: str = ""
    needs: str = ""
    adds: str = ""
    shows: Sequence[str] = ()
    fix_of: str = ""


def holds(message: str, wordings: Sequence[str]) -> bool:
    patterns = (".{0,200}".join(map(re.escape, text.split("..."))) for text in wordings)
    return any(re.search(pattern, message) for pattern in patterns)


@cache
def rules() -> tuple[Rule, ...]:
    table = tomllib.loads(files(__name__).joinpath("rules.toml").read_text(encoding="utf-8"))
    for fields in table.values():
        if other := table.get(fields.get("fix_of")):
            fields.update(fix=other["fix"], example=other.get("example", ""))
    return tuple(Rule(code, **fields) for code, fields in table.items())


def explain(error: BaseException | None = None) -> Report:
    """The cause and fix of a torch, TensorFlow, Keras or NumPy error about a batch of sequences.

    With no argument, takes the error being handled, or else the last one that reached the
    prompt. Shapes and lengths are read from the traceback; none of your code is run again.
    An error about anything else gets a report with no findings.

    >>> import numpy as np
    >>> try:
    ...     np.array([[4, 9], [7, 3, 8, 5], [6]])
    ... except ValueError:
    ...     report = explain()
    >>> report.findings[0].code
    'ragged-numpy'
    """
    if error is None:
        error = sys.exception() or getattr(sys, "last_value", None)
        if error is None:
            return Report("There is no error to explain. Run the failing code first, or pass one.")
    if not isinstance(error, BaseException):
        raise TypeError(
            f"explain takes an exception, but got {type(error).__name__}. Pass the one from "
            "`except Exception as error`, or call sv.explain() just after the failure. "
            "If you have only the error's text, search docs/troubleshooting.md for it."
        )
    for link in _chain(error):
        if not isinstance(link, Exception) or EXHAUSTED.search(type(link).__name__):
            continue  # these can strike inside any call, whatever its arguments
        evidence = gather(link)
        for rule in rules():
            report = _apply(rule, evidence, "" if link is error else type(error).__name__)
            if report is not None:
                return report
    return Report(
        f"This {type(error).__name__} is not one of the padding, packing or masking errors that "
        "seqviz knows, so it has no advice."
    )


def _chain(error: BaseException) -> Iterator[BaseException]:
    """The error, then those behind it that Python would print."""
    queue = [error]
    for link in queue:
        yield link
        behind = [link.__cause__ if link.__suppress_context__ else link.__context__]
        behind += link.exceptions if isinstance(link, BaseExceptionGroup) else ()
        queue += [e for e in behind if e is not None and not any(e is seen for seen in queue)]


def _apply(rule: Rule, evidence: Evidence, wrapper: str) -> Report | None:
    proven = holds(evidence.message, rule.proof)
    if rule.says and not proven and not holds(evidence.message, rule.says):
        return None
    if rule.inside:
        calls = [call for call in evidence.calls if re.fullmatch(rule.inside, call.name)]
        if not calls:
            return None
        evidence = replace(evidence, given=calls[-1].values)
    found = None
    if clue := rule.needs or rule.adds:
        module, name = clue.split(".")
        look = getattr(import_module(f".clues.{module}", __name__), name)
        found = attempt(lambda: look(evidence))
    if rule.needs and not found and not proven:
        return None
    seen = found if isinstance(found, Seen) else Seen()
    shown = {name: evidence.given[name] for name in rule.shows if name in evidence.given}
    message = "\n".join(filter(None, [rule.cause, attempt(lambda: listing(shown)), seen.text]))
    fix = f"{rule.fix}\n{textwrap.indent(rule.example, '    ')}".rstrip()
    headline = f"{evidence.kind}: {evidence.gist}"
    if wrapper:
        headline += f"\n(This error came first, and led to your {wrapper}.)"
    finding = Finding(rule.code, "error", message, fix, seen.rows)
    return Report(headline, (finding,), _picture=attempt(seen.draw) if seen.draw else None)
