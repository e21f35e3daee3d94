"""The values in the expression that failed.

A function written in C leaves no frame, so this is the only record of its arguments.
Bytecode is read instead of source, which a prompt does not keep.
"""

from __future__ import annotations

import dis
import inspect
import re
from types import BuiltinFunctionType, CodeType, FunctionType, TracebackType
from typing import Any

from ...core.frameworks import is_a

MISSING = object()
CALLS = "()"  # among the words when the expression calls anything


def names_in(code: CodeType) -> frozenset[str]:
    inner = (names_in(const) for const in code.co_consts if isinstance(const, CodeType))
    return frozenset(code.co_names).union(*inner)


def failing_expression(
    step: TracebackType, scope: dict[str, Any]
) -> tuple[dict[str, Any], frozenset[str]]:
    """Its values, by how the user wrote them, and all its names.

    Names, attributes, entries and list displays are looked up. Nothing is called or computed.
    """
    values: dict[str, Any] = {}
    words: set[str] = set()
    stack: list[tuple[str, Any]] = []

    def push(path: str, value: Any) -> None:
        stack.append((path, value))
        if value is not MISSING:
            values[path] = value

    for op in _instructions(step):
        if op.is_jump_target:
            stack.clear()
        if op.opname in ("LOAD_CONST", "LOAD_SMALL_INT"):
            stack.append((repr(op.argval), op.argval))
            if type(op.argval) is tuple:  # keywords, from Python 3.13
                words.update(name for name in op.argval if type(name) is str)
        elif re.search("LOAD_(FAST|NAME|GLOBAL|DEREF)", op.opname):
            for name in op.argval if isinstance(op.argval, tuple) else (op.argval,):
                words.add(name)
                push(name, scope.get(name, MISSING))
        elif op.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            words.add(op.argval)
            path, owner = stack.pop() if stack else ("", MISSING)
            push(f"{path}.{op.argval}", _attribute(owner, op.argval))
        elif (op.opname == "BINARY_SUBSCR" or op.argrepr == "[]") and len(stack) > 1:
            (written, key), (path, owner) = stack.pop(), stack.pop()
            push(f"{path}[{written}]", _entry(owner, key))
        elif op.opname == "BUILD_LIST" and len(stack) >= op.argval:
            items = [stack.pop()[1] for _ in range(op.argval)][::-1]
            push("the list", MISSING if any(item is MISSING for item in items) else items)
        elif op.opname == "LIST_EXTEND" and [type(v) for _, v in stack[-2:]] == [list, tuple]:
            more = stack.pop()[1]
            push("the list", [*stack.pop()[1], *more])
        elif op.opname == "KW_NAMES":
            words.update(step.tb_frame.f_code.co_consts[op.arg or 0])
        else:
            words |= {CALLS} if "CALL" in op.opname else set()
            stack.clear()
    functions = [v for v in values.values() if type(v) in (FunctionType, BuiltinFunctionType)]
    return values, frozenset(words | {function.__name__ for function in functions})


def _instructions(step: TracebackType) -> list[dis.Instruction]:
    spans = [
        (op, (at.lineno, at.col_offset or 0), (at.end_lineno, at.end_col_offset or 0))
        for op in dis.get_instructions(step.tb_frame.f_code)
        if op.offset <= step.tb_lasti and (at := op.positions) and at.lineno and at.end_lineno
    ]
    if not spans:
        return []
    failed, start, end = spans[-1]
    if failed.opname == "UNPACK_SEQUENCE":  # its span is only the left of the "="
        end = (end[0] + 1, -1)
    return [op for op, first, last in spans if start <= first and last <= end]


def _attribute(owner: Any, name: str) -> Any:
    """An attribute, if reading it runs no property or __getattr__."""
    value = inspect.getattr_static(owner, name, MISSING)
    if value is MISSING and is_a(owner, "Module"):
        return inspect.getattr_static(owner, "_modules", {}).get(name, MISSING)
    return MISSING if hasattr(type(value), "__set__") else value


def _entry(owner: Any, key: Any) -> Any:
    if type(owner) is dict and type(key) in (str, int):
        return owner.get(key, MISSING)
    if (type(owner) is tuple or is_a(owner, "PackedSequence")) and type(key) is int:
        return owner[key] if -len(owner) <= key < len(owner) else MISSING
    return MISSING
