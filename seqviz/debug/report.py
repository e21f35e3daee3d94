"""What `check`, `probe` and `explain` return."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import Literal

from ..core.typeset import wrapped
from ..drawing.picture import Illustrated, Picture

Level = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    """One fault or remark. `rows` are the caller's own row numbers."""

    code: str
    level: Level
    message: str
    fix: str
    rows: tuple[int, ...] = ()

    def __str__(self) -> str:
        body = self.message + (f"\nFix: {self.fix}" if self.fix else "")
        return f"{self.level} {self.code}\n{textwrap.indent(body, '  ')}"


@dataclass(frozen=True, repr=False, eq=False)
class Report(Illustrated):
    """Findings, most telling first. `assert report.ok, report` prints them in pytest."""

    _headline: str
    findings: tuple[Finding, ...] = ()
    layer: str | None = None
    _picture: Picture | None = None

    @property
    def ok(self) -> bool:
        """True when no finding is an error."""
        return all(finding.level != "error" for finding in self.findings)

    def __bool__(self) -> bool:
        # Otherwise `assert sv.check(batch)` could never fail.
        return self.ok

    def _words(self) -> str:
        return "\n\n".join([self._headline, *map(str, self.findings)])

    def _notebook_words(self) -> str:
        return wrapped(self._words())
