"""Allreduce on arrays, tensors and numbers."""
from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from mpi4py import MPI

from ._buffers import buffer
from ._library import (MPIX_BFLOAT16, MPIX_EXACT, MPIX_FLOAT16, MPIX_MAX, MPIX_MIN, MPIX_SUM_EXACT,
                       MPIX_SUM_WIDE)
from ._numbers import number_call
from ._tensors import mark_changed

_ON_HALVES = {MPI.SUM.py2f(): MPIX_SUM_WIDE, MPI.MAX.py2f(): MPIX_MAX, MPI.MIN.py2f(): MPIX_MIN}
_ON_OTHERS = {mpix.py2f(): MPI.Op.f2py(plain) for plain, mpix in _ON_HALVES.items()}
# As numpy and torch compute on bools.
_ON_BOOLS = {op.py2f(): logical for logical, ops in [
    (MPI.LOR, [MPI.SUM, MPIX_SUM_WIDE, MPI.MAX, MPIX_MAX, MPI.BOR]),
    (MPI.LAND, [MPI.PROD, MPI.MIN, MPIX_MIN, MPI.BAND]),
    (MPI.LXOR, [MPI.BXOR])] for op in ops}


def op_for(op: MPI.Op, datatype: MPI.Datatype) -> MPI.Op:
    """The op that means the same, and that MPI takes on this type."""
    if datatype is MPIX_EXACT:
        return MPIX_SUM_EXACT if op == MPI.SUM else op
    if datatype is MPIX_FLOAT16 or datatype is MPIX_BFLOAT16:
        return _ON_HALVES.get(op.py2f(), op)
    return (_ON_BOOLS if datatype == MPI.C_BOOL else _ON_OTHERS).get(op.py2f(), op)


class _Call(Protocol):
    """One Allreduce. It is either run, or started and asked for its result once that is there."""

    def run(self) -> Any: ...
    def start(self) -> MPI.Request: ...
    def result(self) -> Any: ...


class _ArrayCall:
    def __init__(self, comm: MPI.Comm, x: Any, op: MPI.Op, out: Any) -> None:
        self._comm = comm
        self._holder = x if out is None else out
        source, datatype = buffer(x)
        target = source
        if out is not None:
            target, target_type = buffer(out)
            if target.shape != source.shape or target_type != datatype:
                raise ValueError("out must have the shape and the type of x")
        if not target.flags.writeable:
            raise ValueError("the result cannot go to a read-only array; pass another as out")
        # Ranks may lay the same array out differently, so elements always travel in C's order.
        self._target = target
        self._received = target if target.flags.carray else target.copy()
        send: Any = MPI.IN_PLACE
        if source is not target or comm.Is_inter():
            usable = (source.flags.c_contiguous and source.flags.aligned
                      and not np.may_share_memory(source, self._received))
            send = (source if usable else source.copy(), datatype)
        self._arguments = (send, (self._received, datatype), op_for(op, datatype))

    def _copy_back(self) -> None:
        self._target[...] = self._received

    def run(self) -> Any:
        self._comm.Allreduce(*self._arguments)
        if self._received is not self._target:
            self._copy_back()
        mark_changed(self._holder)
        return self._holder

    def start(self) -> MPI.Request:
        direct = self._received is self._target
        if not direct and MPI.Query_thread() < MPI.THREAD_MULTIPLE:
            raise ValueError("below MPI.THREAD_MULTIPLE, iallreduce needs an aligned, C-contiguous "
                             "result; pass one as out")
        request = self._comm.Iallreduce(*self._arguments)
        mark_changed(self._holder)
        return request if direct else _followed_by(request, self._copy_back)

    def result(self) -> Any:
        return self._holder


def _followed_by(request: MPI.Request, action: Callable[[], None]) -> MPI.Request:
    """MPI.Request.Waitall runs none of our code, so a thread acts, and completes a request."""
    errors: list[Exception] = []

    def query(status: MPI.Status) -> None:
        if errors:
            raise errors[0]

    def follow() -> None:
        try:
            while not request.Test():
                time.sleep(1e-4)
            action()
        except MPI.Exception as error:
            errors.append(error)
        finally:
            whole.Complete()

    whole = MPI.Grequest.Start(query, lambda: None, lambda completed: None)
    threading.Thread(target=follow, name="mpix_reduce", daemon=True).start()
    return whole


def _box(number: Any, out: Any) -> Any:
    """The type of out is that of the call, whichever kind of number this rank has."""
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


def _call_for(comm: MPI.Comm, x: Any, op: MPI.Op, out: Any) -> _Call:
    if isinstance(x, np.ndarray) or not isinstance(x, (int, float, complex, np.generic)):
        return _ArrayCall(comm, x, op, out)
    return number_call(comm, x, op) if out is None else _ArrayCall(comm, _box(x, out), op, out)


def allreduce(comm: MPI.Comm, x: Any, op: MPI.Op = MPI.SUM, *, out: Any = None) -> Any:
    """Reduce an array, a tensor or an MPIX_Exact in place, or into out, and return the result.

    Numbers, which may be of another type on each rank, give Python's own answer. MPI.SUM, MPI.MAX
    and MPI.MIN and their MPIX forms work on every type that either works on, and on bools.
    """
    return _call_for(comm, x, op, out).run()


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
    """Start an allreduce."""
    call = _call_for(comm, x, op, out)
    request = Reduction(call.start())
    request._call = call
    _forget_finished(request)
    return request
