"""Allreduce on arrays, tensors and numbers."""
from __future__ import annotations

from typing import Any

import numpy as np
from mpi4py import MPI

from . import _agreement, _requests
from ._arrays import ArrayCall, Float8Call
from ._buffers import buffer, is_float8
from ._call import Call
from ._library import MPIX_BFLOAT16, MPIX_FLOAT16
from ._meanings import require_plain
from ._numbers import number_call


def _box(number: Any, out: Any) -> Any:
    """The type of out is that of the call, whichever kind of number this rank has."""
    require_plain(number)
    if is_float8(out) and isinstance(out, np.ndarray):
        return np.array(number, out.dtype)
    target, datatype = buffer(out)
    if datatype is MPIX_FLOAT16:
        return np.array(number, np.float16)
    integers = isinstance(number, int) and target.dtype.kind in "iu"
    if datatype is not MPIX_BFLOAT16 and (
            integers or np.can_cast(type(number), target.dtype, "same_kind")):
        boxed = np.array(number).astype(target.dtype)
        if integers and int(boxed) != number:
            raise OverflowError(f"{number} does not fit out's {target.dtype}")
        return boxed
    return np.array(number)


def _call_for(comm: MPI.Comm, x: Any, op: MPI.Op, out: Any) -> Call:
    if not isinstance(x, np.ndarray) and isinstance(x, (int, float, complex, np.generic)):
        if out is None:
            return number_call(comm, x, op)
        x = _box(x, out)
    return (Float8Call if is_float8(x) else ArrayCall)(comm, x, op, out)


def allreduce(comm: MPI.Comm, x: Any, op: MPI.Op = MPI.SUM, *, out: Any = None) -> Any:
    """Reduce an array, a tensor or an MPIX_Exact in place, or into out, and return the result.

    Numbers, which may be of another type on each rank, give Python's own answer. MPI.SUM, MPI.MAX
    and MPI.MIN and their MPIX forms work on every type that either works on, and on bools. If ranks
    disagree on the call, or one cannot make it, all raise.
    """
    try:
        call = _call_for(comm, x, op, out)
    except Exception:
        _agreement.exchange(comm, _agreement.message_for(_agreement.REFUSED))
        raise
    mine = _agreement.message_for(call.signature)
    everyones = _agreement.exchange(comm, mine)
    if everyones is not mine:
        _agreement.check(everyones)
    return call.run(comm)


def iallreduce(comm: MPI.Comm, x: Any, op: MPI.Op = MPI.SUM, *,
               out: Any = None) -> _requests.Reduction:
    """Start an allreduce."""
    try:
        return _requests.start(comm, _call_for(comm, x, op, out))
    except Exception:
        _requests.tell_of_refusal(comm)
        raise
