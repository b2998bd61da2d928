"""Allreduce on arrays, tensors and accumulators."""
from __future__ import annotations

from typing import Any

import numpy as np
from mpi4py import MPI

from ._agreement import Signature
from ._buffers import buffer, is_float8
from ._call import Call, senders_on
from ._library import (MPIX_AVG, MPIX_BFLOAT16, MPIX_EXACT, MPIX_FLOAT16, MPIX_MAX, MPIX_MIN,
                       MPIX_SUM_EXACT, MPIX_SUM_WIDE, Array)
from ._meanings import require_plain
from ._substitutes import Substitute, substitute_for
from ._tensors import is_tensor, mark_changed

_ON_HALVES = {MPI.SUM.py2f(): MPIX_SUM_WIDE, MPI.MAX.py2f(): MPIX_MAX, MPI.MIN.py2f(): MPIX_MIN}
_ON_OTHERS = {mpix.py2f(): MPI.Op.f2py(plain) for plain, mpix in _ON_HALVES.items()}
# As numpy and torch compute on bools.
_ON_BOOLS = {op.py2f(): logical for logical, ops in [
    (MPI.LOR, [MPI.SUM, MPIX_SUM_WIDE, MPI.MAX, MPIX_MAX, MPI.BOR]),
    (MPI.LAND, [MPI.PROD, MPI.MIN, MPIX_MIN, MPI.BAND]),
    (MPI.LXOR, [MPI.BXOR])] for op in ops}

# A handle may differ between ranks, and these numbers do not. Users' ops cannot be told apart.
_OP_NUMBERS = {op.py2f(): number for number, op in enumerate([
    MPI.SUM, MPI.PROD, MPI.MAX, MPI.MIN, MPI.LAND, MPI.LOR, MPI.LXOR, MPI.BAND, MPI.BOR, MPI.BXOR,
    MPIX_AVG, MPIX_SUM_WIDE, MPIX_MAX, MPIX_MIN, MPIX_SUM_EXACT])}


def op_for(op: MPI.Op, datatype: MPI.Datatype) -> MPI.Op:
    """The op that means the same, and that MPI takes on this type."""
    if datatype is MPIX_EXACT:
        return MPIX_SUM_EXACT if op == MPI.SUM else op
    if datatype is MPIX_FLOAT16 or datatype is MPIX_BFLOAT16:
        return _ON_HALVES.get(op.py2f(), op)
    return (_ON_BOOLS if datatype == MPI.C_BOOL else _ON_OTHERS).get(op.py2f(), op)


def _format_of(memory: Array, datatype: MPI.Datatype) -> object:
    is_ours = datatype is MPIX_FLOAT16 or datatype is MPIX_BFLOAT16 or datatype is MPIX_EXACT
    return datatype.name if is_ours else memory.dtype


def _require_writable(target: Array) -> None:
    if not target.flags.writeable:
        raise ValueError("the result cannot go to a read-only array; pass another as out")


class ArrayCall(Call):
    """Ranks may lay the same array out differently, so elements always travel in C's order."""

    def __init__(self, comm: MPI.Comm, x: Any, op: MPI.Op, out: Any) -> None:
        self._holder = x if out is None else out
        source, self.datatype = buffer(x)
        target = source
        if out is not None:
            target, target_type = buffer(out)
            if target.shape != source.shape or target_type != self.datatype:
                raise ValueError("out must have the shape and the type of x")
        _require_writable(target)
        self._target = target
        self.op = op_for(op, self.datatype)
        self._substitute = substitute_for(self.op, self.datatype, source.dtype)
        if source.size == 0:
            self._send_nothing()
            return
        self.signature = Signature(False, source.shape, _format_of(source, self.datatype),
                                   _OP_NUMBERS.get(self.op.py2f()), self._substitute is None)
        self.receive = self._results = target if target.flags.carray else target.copy()
        self.send = None
        if source is not target or comm.Is_inter():
            is_usable = (source.flags.c_contiguous and source.flags.aligned
                         and not np.may_share_memory(source, self._results))
            self.send = source if is_usable else source.copy()
        if self._substitute is not None:
            self._encode(self._substitute, comm)
        self.needs_finishing = self.receive is not target
        mark_changed(self._holder)

    def _send_nothing(self) -> None:
        """Then the dtype does not matter. An MPI may not count an empty call, so a byte travels."""
        self.signature = Signature(False, self._target.shape, None, None, None)
        self.send, self.receive = np.zeros(1, np.uint8), np.empty(1, np.uint8)
        self.datatype, self.op = MPI.BYTE, MPI.BOR
        self._results, self._substitute = self._target, None

    def _encode(self, substitute: Substitute, comm: MPI.Comm) -> None:
        self._senders = senders_on(comm)
        self._flat_results = self._results.reshape(-1)
        if self.send is None:
            self.receive = substitute.encode(self._flat_results)
        else:
            self.send = substitute.encode(self.send.reshape(-1))
            self.receive = substitute.room_for(self._flat_results)
        self.datatype, self.op = buffer(self.receive)[1], substitute.op

    def finish(self) -> None:
        if self._substitute is not None:
            self._substitute.decode(self.receive, self._flat_results, self._senders)
        if self._results is not self._target:
            self._target[...] = self._results

    def result(self) -> Any:
        return self._holder


def _float8_name(x: Any) -> str:
    return str(x.dtype).rpartition(".")[2]


class Float8Call(ArrayCall):
    """Computes in float, and rounds once."""

    def __init__(self, comm: MPI.Comm, x: Any, op: MPI.Op, out: Any) -> None:
        self._narrow = x if out is None else out
        require_plain(x)
        require_plain(self._narrow)
        if (not is_float8(self._narrow) or _float8_name(self._narrow) != _float8_name(x)
                or tuple(self._narrow.shape) != tuple(x.shape)):
            raise ValueError("out must have the shape and the type of x")
        if not is_tensor(self._narrow):
            _require_writable(self._narrow)
        floats = x.detach().float().numpy() if is_tensor(x) else np.array(x, np.float32)
        super().__init__(comm, floats, op, None)
        if floats.size > 0:
            self.signature = self.signature._replace(dtype=_float8_name(x))
        self.needs_finishing = True
        mark_changed(self._narrow)

    def finish(self) -> None:
        super().finish()
        if is_tensor(self._narrow):
            data = self._narrow.data
            data.copy_(data.new_tensor(self._target))
        else:
            with np.errstate(all="ignore"):
                self._narrow[...] = self._target

    def result(self) -> Any:
        return self._narrow
