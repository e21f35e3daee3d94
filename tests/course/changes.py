"""Small changes to a function's source, such as a learner might make by mistake."""

import ast
import copy
import itertools
import signal

from seqviz import course
from seqviz.course import grading
from seqviz.course.attempts import attempt
from tests.course.printed import other_cases

OPERATORS = {
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq, ast.LtE, ast.GtE],
    ast.NotEq: [ast.Eq, ast.Gt],
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.Div: [ast.FloorDiv, ast.Mult],
    ast.FloorDiv: [ast.Div],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd, ast.BitXor],
}
WORDS = {"max": "min", "min": "max", "amax": "amin", "sum": "mean", "mean": "sum", "any": "all"}
WORDS |= {"all": "any", "tril": "triu", "post": "pre", "pre": "post", "left": "right"}


def _with(node, **fields):
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _replacements(node):
    """Other nodes that could stand in this one's place."""
    match node:
        case ast.Constant(bool(value)):
            return [ast.Constant(not value)]
        case ast.Constant(int(value) | float(value)):
            return [ast.Constant(value + 1), ast.Constant(value - 1)]
        case ast.Constant(str(value)) if value in WORDS:
            return [ast.Constant(WORDS[value])]
        case ast.Name(name, ast.Load()) if name in ("max", "min"):
            return [_with(node, id=WORDS[name])]
        case ast.Attribute(value, "T" | "mT"):
            return [value]
        case ast.Attribute(_, name) if name in WORDS:
            return [_with(node, attr=WORDS[name])]
        case ast.Compare(_, [operator]):
            return [_with(node, ops=[other()]) for other in OPERATORS.get(type(operator), [])]
        case ast.BinOp(left, operator, right):
            swapped = [_with(node, op=other()) for other in OPERATORS.get(type(operator), [])]
            return [left, right, *swapped]
        case ast.BoolOp(_, values):
            return values
        case ast.UnaryOp(_, operand):
            return [operand]
        case ast.Slice():
            return [_with(node, lower=None), _with(node, upper=None)]
        case ast.Subscript(value, _, ast.Load()):
            return [value]
        case ast.Call(ast.Attribute(_, "to" | "cpu")):  # the cases are on the CPU
            return []
        case ast.Call(function, _, keywords):
            dropped = [keyword for keyword in keywords if keyword.arg != "device"]
            fewer = [_with(node, keywords=[k for k in keywords if k is not j]) for j in dropped]
            return [function.value, *fewer] if isinstance(function, ast.Attribute) else fewer
        case ast.AugAssign(target, _, value):
            return [ast.Pass(), ast.Assign([target], value, lineno=0)]
        case ast.Assign() | ast.Expr() | ast.If():
            return [ast.Pass()]
    return []


def _changed(node):
    yield from _replacements(node)
    for field, value in ast.iter_fields(node):
        if isinstance(value, ast.AST):
            yield from (_with(node, **{field: other}) for other in _changed(value))
        elif isinstance(value, list):
            for i, item in enumerate(value):
                for other in _changed(item) if isinstance(item, ast.AST) else ():
                    yield _with(node, **{field: [*value[:i], other, *value[i + 1 :]]})


def small_changes(source):
    """Each source that differs by one operator, constant, axis, keyword, call or line."""
    tree = ast.parse(source)
    return sorted({ast.unparse(other) for other in _changed(tree)} - {ast.unparse(tree)})


def _stop(*_):
    raise TimeoutError("The change has made an endless loop.")


def _first_failure(exercise, answer, cases):
    """As `grade` decides, but it names no mistake and draws nothing."""
    before = signal.signal(signal.SIGVTALRM, _stop)
    try:
        for case in cases:
            signal.setitimer(signal.ITIMER_VIRTUAL, 10)
            if attempt(exercise, answer, case).fault:
                return case
        return None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def assert_wrong_changes_are_refused(name, source, answer_of):
    """A change that the checker's cases let through must be right on many others too."""
    exercise, refused = grading.find(name), 0
    for changed in small_changes(source):
        try:
            answer = answer_of(changed)
        except Exception:  # the learner would see this in their own cell
            continue
        if _first_failure(exercise, answer, itertools.chain(*exercise.rounds())):
            refused += 1
        elif case := _first_failure(exercise, answer, other_cases(exercise)):
            assert not course.grade(name, answer).ok, f"Accepted, but wrong on {case}:\n{changed}"
    assert refused
