"""Allreduce on numbers. No rank knows the others' types, so each number travels with its own."""
from __future__ import annotations

import pickle
from typing import Any

import numpy as np
from mpi4py import MPI

from ._arithmetic import combine, finish, start
from ._buffers import buffer
from ._library import MPIX_AVG, MPIX_MAX, MPIX_MIN, MPIX_SUM_WIDE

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
    if isinstance(number, np.generic):
        buffer(np.array(number))  # refuses what is no number
        return number
    return next(kind(number) for kind in (int, float, complex) if isinstance(number, kind))


class NumberCall:
    """One Allreduce of a number, by one of MPI's ops or ours."""

    def __init__(self, comm: MPI.Comm, number: Any, rule: str) -> None:
        self._comm = comm
        self._mine = start(rule, _plain(number))
        self._send = (_pack(self._mine), _RECORD)
        self._receive = (bytearray(_RECORD_BYTES), _RECORD)

    def run(self) -> Any:
        self._comm.Allreduce(self._send, self._receive, _COMBINE)
        partial = pickle.loads(self._receive[0])
        if isinstance(partial, _TooLong) and not self._comm.Is_inter():
            # mpi4py takes a function of two objects for an op.
            pairwise: Any = combine
            partial = self._comm.allreduce(self._mine, pairwise)
        return finish(partial)

    def start(self) -> MPI.Request:
        return self._comm.Iallreduce(self._send, self._receive, _COMBINE)

    def result(self) -> Any:
        return finish(pickle.loads(self._receive[0]))


class UserOpCall:
    """The same by a user's op, which needs one MPI type for all ranks' numbers."""

    def __init__(self, comm: MPI.Comm, number: Any, op: MPI.Op) -> None:
        self._comm, self._op = comm, op
        self._send = (_pack(_plain(number)), _RECORD)
        ranks = MPI.Intercomm(comm).remote_size if comm.Is_inter() else comm.size
        self._receive = (np.empty((ranks, _RECORD_BYTES), np.uint8), _RECORD)

    def run(self) -> Any:
        self._comm.Allgather(self._send, self._receive)
        return self.result()

    def start(self) -> MPI.Request:
        return self._comm.Iallgather(self._send, self._receive)

    def result(self) -> Any:
        numbers = [pickle.loads(record.data) for record in self._receive[0]]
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
                self._op.Reduce_local(left, right)
        return terms[0][()] if any(isinstance(x, np.generic) for x in numbers) else terms[0].item()


def number_call(comm: MPI.Comm, number: Any, op: MPI.Op) -> NumberCall | UserOpCall:
    rule = _RULE_OF.get(op.py2f())
    return UserOpCall(comm, number, op) if rule is None else NumberCall(comm, number, rule)
