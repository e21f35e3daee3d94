"""What the debugging tools return."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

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


@dataclass(frozen=True, repr=False, eq=False)
class Report(Illustrated, str):
    """Findings, most telling first. `assert report.ok, report` prints them all in pytest.

    That is why a Report is also its own text: pytest cuts any other message to 240 characters.
    """

    _headline: str
    findings: tuple[Finding, ...] = ()
    layer: str | None = None
    _picture: Picture | None = None
    _sees: Callable[[], np.ndarray] | None = None

    def __new__(cls, *args: Any, **kwargs: Any) -> Report:
        draft = super().__new__(cls)  # a str cannot get its text later
        cls.__init__(draft, *args, **kwargs)
        return super().__new__(cls, repr(draft))

    @cached_property
    def sees(self) -> np.ndarray | None:
        """Booleans `(batch, query, key)` from `attention` and `influence`, built on request."""
        return self._sees() if self._sees else None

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
