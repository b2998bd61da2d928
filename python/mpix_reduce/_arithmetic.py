"""Reduces numbers of any types as Python would, two partial results at a time."""
from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, Union

import numpy as np

Rule = Callable[[Any, Any], Any]

# The name of a rule, its result on some ranks' numbers, how many those are, and a zero of the type
# that the result has in Python, or None if it has that type already. Or else what went wrong, which
# so reaches every rank.
Partial = Union[tuple[str, Any, int, Any], Exception]


def _is_integer(x: Any) -> bool:
    return isinstance(x, (int, np.integer, np.bool_))


def _keeping_ints(rule: Rule) -> Rule:
    """numpy wraps, rounds or refuses a Python int that its own integers cannot hold."""
    def apply(a: Any, b: Any) -> Any:
        if not isinstance(a, np.generic) and not isinstance(b, np.generic):
            return rule(a, b)
        with np.errstate(all="ignore"):
            if not (_is_integer(a) and _is_integer(b) and int in (type(a), type(b))):
                return rule(a, b)
            exact = rule(int(a), int(b))
            try:
                answer = rule(a, b)
            except (OverflowError, TypeError):
                return exact
            return answer if _is_integer(answer) and int(answer) == exact else exact
    return apply


def _sort_key(x: Any) -> tuple[Any, float]:
    """Compares ints with floats exactly, and puts -0 below +0."""
    if isinstance(x, (complex, np.complexfloating)):
        raise TypeError("complex numbers have no maximum or minimum")
    value = x.item() if isinstance(x, np.generic) else x
    return value, math.copysign(1, value) if value == 0 else 0


def _choosing(choose: Callable[..., Any]) -> Rule:
    """As on arrays, a NaN wins. Python's own answer would depend on which rank has it."""
    return lambda a, b: a if a != a else b if b != b else choose(a, b, key=_sort_key)


_LOGICAL: dict[str, Rule] = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_RULES: dict[str, Rule] = {
    "sum": _keeping_ints(operator.add),
    "average": _keeping_ints(operator.add),
    "product": _keeping_ints(operator.mul),
    "maximum": _choosing(max),
    "minimum": _choosing(min),
    **_LOGICAL,
    **{f"bitwise {name}": _keeping_ints(rule) for name, rule in _LOGICAL.items()},
}


def _counted(rule: str, x: Any) -> Any:
    """As in sum() and math.prod(), bools alone give an integer."""
    if rule in ("sum", "product") and isinstance(x, (bool, np.bool_)):
        return int(x) if isinstance(x, bool) else np.int64(x)
    return x


def start(rule: str, x: Any) -> Partial:
    """Sums of short floats, and the integer sums under an average, run in a wider type."""
    zero = None
    if rule in _LOGICAL:
        x = np.bool_(x) if isinstance(x, np.generic) else bool(x)
    elif rule == "average" and isinstance(x, (np.integer, np.bool_)):
        x, zero = int(x), type(x)(0)
    elif rule in ("sum", "average") and type(x).__name__ in ("float16", "bfloat16"):
        x, zero = np.float32(x), type(x)(0)
    elif rule in ("sum", "average", "product") and type(x).__name__.startswith("float8_"):
        x, zero = np.float32(x), type(x)(0)
    return rule, x, 1, zero


def combine(left: Partial, right: Partial) -> Partial:
    if isinstance(left, Exception):
        return left
    if isinstance(right, Exception):
        return right
    (rule, a, a_count, a_zero), (other_rule, b, b_count, b_zero) = left, right
    if rule != other_rule:
        return ValueError(f"the ranks ask for different ops: {rule} and {other_rule}")
    try:
        zero = None
        if a_zero is not None or b_zero is not None:
            zero = ((type(a)(0) if a_zero is None else a_zero)
                    + (type(b)(0) if b_zero is None else b_zero))
            if not _is_integer(zero) and zero.itemsize > 2:
                a, b, zero = type(zero)(a), type(zero)(b), None
        if isinstance(b, (bool, np.bool_)):
            a = _counted(rule, a)
        return rule, _RULES[rule](a, b), a_count + b_count, zero
    except ArithmeticError as error:
        return OverflowError(str(error))
    except TypeError as error:
        return TypeError(str(error))


def finish(partial: Partial) -> Any:
    if isinstance(partial, Exception):
        raise partial
    rule, x, count, zero = partial
    if rule == "average":
        x = _divide(x, count)
    if zero is None:
        return _counted(rule, x)
    with np.errstate(over="ignore"):
        return np.float64(x) if _is_integer(zero) else type(zero)(x)


def _divide(x: Any, count: int) -> Any:
    """In x's own precision, and each part by itself, as MPIX_AVG does."""
    if isinstance(x, (complex, np.complexfloating)):
        quotient = np.array(x)
        quotient.real, quotient.imag = _divide(x.real, count), _divide(x.imag, count)
        return quotient[()] if isinstance(x, np.generic) else quotient.item()
    return x / (type(x)(count) if isinstance(x, np.floating) else count)
