"""Allreduce on arrays, tensors and numbers."""
from __future__ import annotations

import operator
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from mpi4py import MPI

from ._buffers import buffer
from ._library import (MPIX_AVG, MPIX_BFLOAT16, MPIX_EXACT, MPIX_FLOAT16, MPIX_MAX, MPIX_MIN,
                       MPIX_SUM_EXACT, MPIX_SUM_WIDE, Array)

_ON_HALVES = {MPI.SUM.py2f(): MPIX_SUM_WIDE, MPI.MAX.py2f(): MPIX_MAX, MPI.MIN.py2f(): MPIX_MIN}
_ON_OTHERS = {mpix.py2f(): MPI.Op.f2py(plain) for plain, mpix in _ON_HALVES.items()}


def _op_for(op: MPI.Op, datatype: MPI.Datatype) -> MPI.Op:
    if datatype is MPIX_EXACT:
        return MPIX_SUM_EXACT if op == MPI.SUM else op
    half = datatype is MPIX_FLOAT16 or datatype is MPIX_BFLOAT16
    return (_ON_HALVES if half else _ON_OTHERS).get(op.py2f(), op)


def _box(number: Any, op: MPI.Op) -> Array:
    """Integers and truth values take the type that Python's own arithmetic would give them."""
    if isinstance(number, int) and op == MPIX_AVG:
        return np.array(number, np.float64)
    if isinstance(number, int) and not (isinstance(number, bool)
                                        and op in (MPI.LAND, MPI.LOR, MPI.LXOR)):
        return np.array(number, np.int64)
    return np.array(number)


class _Call:
    """The arguments of one Allreduce, and where its result will be."""

    def __init__(self, comm: MPI.Comm, x: Any, op: MPI.Op, out: Any) -> None:
        self.unbox: Callable[[Any], Any] | None = None
        if not isinstance(x, np.ndarray) and isinstance(x, (int, float, complex, np.generic)):
            if out is None:
                self.unbox = (operator.itemgetter(()) if isinstance(x, np.generic)
                              else operator.methodcaller("item"))
            x = _box(x, op)
        self.holder = x if out is None else out
        source, datatype = buffer(x)
        self.target = source
        if out is not None:
            self.target, target_type = buffer(out)
            if self.target.shape != source.shape or target_type != datatype:
                raise ValueError("out must have the shape and the type of x")
        if not self.target.flags.writeable:
            raise ValueError("the result cannot go to a read-only array; pass another as out")
        # Ranks may lay the same array out differently, so elements always travel in C's order.
        self.received = self.target if self.target.flags.carray else self.target.copy()
        self.send: Any = MPI.IN_PLACE
        if source is not self.target or comm.Is_inter():
            usable = source.flags.c_contiguous and not np.may_share_memory(source, self.received)
            self.send = (source if usable else source.copy(), datatype)
        self.receive = (self.received, datatype)
        self.op = _op_for(op, datatype)

    def result(self) -> Any:
        return self.unbox(self.holder) if self.unbox else self.holder


def allreduce(comm: MPI.Comm, x: Any, op: MPI.Op = MPI.SUM, *, out: Any = None) -> Any:
    """Reduce an array, a tensor or an MPIX_Exact in place, or into out, and return the result.

    A number gives a number. MPI.SUM, MPI.MAX and MPI.MIN and their MPIX forms work on every type
    that either works on.
    """
    call = _Call(comm, x, op, out)
    comm.Allreduce(call.send, call.receive, call.op)
    if call.received is not call.target:
        call.target[...] = call.received
    return call.result()


class Reduction(MPI.Request):
    """The request that iallreduce returns. It also works with MPI.Request.Waitall and its kin."""

    _call: _Call

    def wait(self, status: MPI.Status | None = None) -> Any:
        """Return the result, once it is there."""
        self.Wait(status)
        _forget_finished()
        return self._call.result()

    def test(self, status: MPI.Status | None = None) -> tuple[bool, Any]:
        """Return whether the result is there, and then the result."""
        return (True, self.wait()) if self.Test(status) else (False, None)


# MPI writes to a request's buffers even if the program drops it.
_unfinished: list[Reduction] = []
_unfinished_lock = threading.Lock()


def _forget_finished(*new: Reduction) -> None:
    with _unfinished_lock:
        _unfinished[:] = [*filter(None, _unfinished), *new]


def iallreduce(comm: MPI.Comm, x: Any, op: MPI.Op = MPI.SUM, *, out: Any = None) -> Reduction:
    """Start an allreduce, whose result must go to a C-contiguous array."""
    call = _Call(comm, x, op, out)
    if call.received is not call.target:
        raise ValueError("iallreduce needs an aligned, C-contiguous result; pass one as out")
    request = Reduction(comm.Iallreduce(call.send, call.receive, call.op))
    request._call = call
    _forget_finished(request)
    return request
