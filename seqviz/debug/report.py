"""What the debugging tools return."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from ..core.wording import wrapped
from ..drawing.picture import Illustrated, Picture

Level = Literal["error", "warning", "note"]
LEVELS = get_args(Level)  # the gravest first


@dataclass(frozen=True)
class Finding:
    """One fault or remark. `rows` are the caller's own row numbers."""

    code: str
    level: Level
    message: str
    fix: str
    rows: tuple[int, ...] = ()
    cause: str | None = None  # a code for what `probe` found behind the fault

    def __str__(self) -> str:
        body = self.message + (f"\nFix: {self.fix}" if self.fix else "")
        return f"{self.level} {self.code}\n{textwrap.indent(body, '  ')}"


def gravity(finding: Finding) -> int:
    """A key that sorts the gravest findings first."""
    return LEVELS.index(finding.level)


@dataclass(frozen=True, repr=False, eq=False)
class Report(Illustrated):
    """Findings, most telling first. In a test, write `assert report.ok, str(report)`."""

    _headline: str
    findings: tuple[Finding, ...] = ()
    layer: str | None = None
    _picture: Picture | None = None
    _sees: Callable[[], np.ndarray] | None = None
    counts: dict[str, int] = field(default_factory=dict)  # what `check` counted
    _strict: bool = True  # whether a warning fails `ok`

    @cached_property
    def sees(self) -> np.ndarray | None:
        """Booleans `(batch, query, key)` from `attention` and `influence`, built on request."""
        return self._sees() if self._sees else None

    @property
    def ok(self) -> bool:
        """True when everything was tested and nothing found: no error, and no warning."""
        failing = ("error", "warning") if self._strict else ("error",)
        return not any(finding.level in failing for finding in self.findings)

    def __bool__(self) -> bool:
        # Otherwise `assert sv.check(batch)` could never fail.
        return self.ok

    def __str__(self) -> str:
        return super().__repr__()

    def __repr__(self) -> str:
        # pytest keeps only the two ends of a long repr, so the codes come first.
        codes = ", ".join(dict.fromkeys(finding.code for finding in self.findings))
        return f"{codes}\n{self}" if codes else str(self)

    def _words(self) -> str:
        return "\n\n".join([self._headline, *map(str, self.findings)])

    def _notebook_words(self) -> str:
        return wrapped(self._words())
