"""Allreduce on numbers. No rank knows the others' types, so each number travels with its own."""
from __future__ import annotations

import pickle
from typing import Any

import numpy as np
from mpi4py import MPI

from ._agreement import Signature
from ._arithmetic import combine, finish, start
from ._buffers import buffer, is_float8
from ._call import Call, senders_on
from ._library import MPIX_AVG, MPIX_MAX, MPIX_MIN, MPIX_SUM_WIDE
from ._meanings import require_plain

_RULE_OF = {op.py2f(): rule for op, rule in [
    (MPI.SUM, "sum"), (MPIX_SUM_WIDE, "sum"), (MPIX_AVG, "average"), (MPI.PROD, "product"),
    (MPI.MAX, "maximum"), (MPIX_MAX, "maximum"), (MPI.MIN, "minimum"), (MPIX_MIN, "minimum"),
    (MPI.LAND, "and"), (MPI.LOR, "or"), (MPI.LXOR, "xor"),
    (MPI.BAND, "bitwise and"), (MPI.BOR, "bitwise or"), (MPI.BXOR, "bitwise xor")]}

# Room for an int of 4,300 digits, the longest that Python prints.
_RECORD_BYTES = 2048


class _TooLong(OverflowError):
    pass


def _pack(content: object) -> bytes:
    packed = pickle.dumps(content)
    if len(packed) > _RECORD_BYTES:
        packed = pickle.dumps(_TooLong("an int of over 4,300 digits needs the blocking allreduce, "
                                       "a predefined op and an intracommunicator"))
    return packed.ljust(_RECORD_BYTES, b"\0")


def _combine_records(left: Any, right: Any, _: MPI.Datatype | None) -> None:
    if len(left):  # an algorithm that cuts vectors may leave this rank none of ours
        right[:] = _pack(combine(pickle.loads(left), pickle.loads(right)))


_RECORD = MPI.BYTE.Create_contiguous(_RECORD_BYTES).Commit()
_COMBINE = MPI.Op.Create(_combine_records, commute=False)


def _plain(number: Any) -> Any:
    """Other ranks may not know a subclass, such as an enum."""
    if type(number) in (int, float, bool, complex):
        return number
    require_plain(number)
    if isinstance(number, np.generic):
        if not is_float8(number):
            buffer(np.array(number))  # refuses what is no number
        return number
    return next(kind(number) for kind in (int, float, complex) if isinstance(number, kind))


class NumberCall(Call):
    """One Allreduce of a number, by one of MPI's ops or ours. The records compare the ops."""

    signature = Signature(False, "a number", None, "a rule", None)
    datatype, op = _RECORD, _COMBINE

    def __init__(self, number: Any, rule: str) -> None:
        self._mine = start(rule, _plain(number))
        self.send = np.frombuffer(_pack(self._mine), np.uint8)
        self.receive = np.empty(_RECORD_BYTES, np.uint8)

    def run(self, comm: MPI.Comm) -> Any:
        comm.Allreduce(*self.arguments())
        partial = pickle.loads(self.receive.data)
        if isinstance(partial, _TooLong) and not comm.Is_inter():
            # mpi4py takes a function of two objects for an op.
            pairwise: Any = combine
            partial = comm.allreduce(self._mine, pairwise)
        return finish(partial)

    def result(self) -> Any:
        return finish(pickle.loads(self.receive.data))


class UserOpCall(Call):
    """The same by a user's op, which needs one MPI type for all ranks' numbers.

    Each rank fills its own record of many, so their "or" gathers them.
    """

    signature = Signature(False, "a number", None, "a user's op", None)
    datatype, op = MPI.BYTE, MPI.BOR

    def __init__(self, comm: MPI.Comm, number: Any, op: MPI.Op) -> None:
        self._users_op = op
        self._senders = senders_on(comm)
        self.send = np.zeros((max(self._senders, comm.size), _RECORD_BYTES), np.uint8)
        self.send[comm.rank] = np.frombuffer(_pack(_plain(number)), np.uint8)
        self.receive = np.empty_like(self.send)

    def result(self) -> Any:
        numbers = [pickle.loads(record.data) for record in self.receive[:self._senders]]
        for number in numbers:
            if isinstance(number, Exception):
                raise number
        kinds: set[Any] = {np.int64 if isinstance(x, int) else type(x) for x in numbers}
        dtype = np.result_type(*kinds)
        terms = [np.array(number, dtype) for number in numbers]
        # The order of a deterministic Allreduce: pairs, down to a power of two, and then halves.
        while len(terms) > 1:
            pairs = len(terms) - (1 << (len(terms) - 1).bit_length() - 1)
            for i in range(pairs):
                left, right = buffer(terms.pop(i)), buffer(terms[i])
                self._users_op.Reduce_local(left, right)
        return terms[0][()] if any(isinstance(x, np.generic) for x in numbers) else terms[0].item()


def number_call(comm: MPI.Comm, number: Any, op: MPI.Op) -> Call:
    rule = _RULE_OF.get(op.py2f())
    return UserOpCall(comm, number, op) if rule is None else NumberCall(number, rule)
