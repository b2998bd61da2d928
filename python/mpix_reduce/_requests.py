"""A non-blocking allreduce.

Its data may travel only once the ranks agree, but it must take its place among the communicator's
collectives at once. A persistent request does just that: its place is fixed when it is made.
"""
from __future__ import annotations

import threading
from collections.abc import Generator
from typing import Any

import numpy as np
from mpi4py import MPI

from . import _agreement
from ._call import Call
from ._library import check, library, pointer
from ._progress import Manner, Progress, Task, Wait, before_finalize

_MOST_ELEMENTS = 2**31 - 1
# Ranks that are in step agree within so many tests, and then a short call needs no thread.
_QUICK_TESTS = 64

_HAS_THREADS = MPI.Query_thread() == MPI.THREAD_MULTIPLE
_CAN_DEFER = _HAS_THREADS and bool(library.mpix_has_allreduce_init_py())
_progress = Progress("mpix_reduce", Manner.LOOKING_ON)


class Refusal(Call):
    """Takes the place of a call that this rank cannot make."""

    signature = _agreement.REFUSED

    def __init__(self) -> None:
        self.send, self.receive = np.zeros(1, np.uint8), np.empty(1, np.uint8)
        self.datatype, self.op = MPI.BYTE, MPI.BOR


class _SecondRound(Call):
    """Of the agreement, on an intercommunicator."""

    def __init__(self) -> None:
        self.send, self.receive = np.zeros((2, _agreement.MESSAGE_BYTES), np.uint8)
        self.datatype, self.op = _agreement.TYPE, _agreement.OP

    def fill(self, message: bytes) -> None:
        assert self.send is not None
        self.send[:] = np.frombuffer(message, np.uint8)


def _defer(comm: MPI.Comm, call: Call) -> MPI.Prequest:
    request = MPI.Prequest()
    send = None if call.send is None else pointer(MPI.Get_address(call.send))
    check(library.mpix_allreduce_init_py(
        send, pointer(MPI.Get_address(call.receive)), call.receive.nbytes // call.datatype.extent,
        call.datatype.py2f(), call.op.py2f(), comm.py2f(), pointer(MPI._addressof(request))))
    return request


_Steps = Generator[MPI.Request, None, None]


class _Allreduce(Task):
    def __init__(self, comm: MPI.Comm, call: Call) -> None:
        self.call = call
        self.error: Exception | None = None
        self.whole: MPI.Grequest | None = None
        self._lock = threading.Lock()
        defers = _CAN_DEFER and call.receive.size <= _MOST_ELEMENTS
        self._mine = _agreement.message_for(call.signature, defers)
        self._theirs = bytearray(_agreement.MESSAGE_BYTES)
        self._steps = self._agree_then_reduce(comm) if defers else self._reduce_and_agree(comm)
        self._request: MPI.Request | None = next(self._steps)

    def _start_agreement(self, comm: MPI.Comm) -> MPI.Request:
        return comm.Iallreduce((self._mine, _agreement.TYPE), (self._theirs, _agreement.TYPE),
                               _agreement.OP)

    def _agree_then_reduce(self, comm: MPI.Comm) -> _Steps:
        agreement = self._start_agreement(comm)
        second = _SecondRound() if comm.Is_inter() else None
        second_request = MPI.Prequest() if second is None else _defer(comm, second)
        data, failure = MPI.Prequest(), None
        try:
            data = _defer(comm, self.call)
        except MPI.Exception as error:  # as on every rank that agrees
            failure = error
        yield agreement
        message = _agreement.merged(self._mine, self._theirs)
        if second is not None:
            second.fill(message)
            second_request.Start()
            yield second_request
            second_request.Free()
            message = _agreement.merged(message, second.receive.tobytes())
        if failure is not None:
            raise failure
        if message is not self._mine or isinstance(self.call, Refusal):
            data.Free()
            _agreement.check(message)
            return
        data.Start()
        yield data
        data.Free()
        self.call.finish()

    def _reduce_and_agree(self, comm: MPI.Comm) -> _Steps:
        """Without a thread or persistent collectives, the data cannot wait for the agreement."""
        self.data = MPI.Request()
        agreement = self._start_agreement(comm)
        failure = None
        try:
            if not isinstance(self.call, Refusal):
                self.data = comm.Iallreduce(*self.call.arguments())
        except MPI.Exception as error:
            failure = error
        yield agreement
        if failure is not None:
            raise failure
        _agreement.check(_agreement.merged(self._mine, self._theirs))
        if _HAS_THREADS and self.data:
            yield self.data
            self.call.finish()

    def _next_request(self) -> MPI.Request | None:
        return self._request

    def poll(self) -> bool:
        with self._lock:
            if self._request is None:
                return True
            try:
                while self._request is not None:
                    if not self._completes(self._request):
                        return False
                    self._request = next(self._steps, None)
            except MPI.Exception as error:
                self._recall()
                self._request, self.error = None, error
            if self.whole is not None:
                self.whole.Complete()
            return True

    def run(self) -> None:
        if self.poll():
            return
        _progress.withdraw(self)
        wait = Wait()
        try:
            while not self.poll():
                wait.for_any([self])
        except BaseException:
            _leave_running(self)
            raise


def _leave_running(task: _Allreduce) -> None:
    if _HAS_THREADS:
        _progress.watch(task)


class Reduction(MPI.Request):
    """The request that iallreduce returns. It also works with MPI.Request.Waitall and its kin."""

    _task: _Allreduce
    _failure: Exception | None = None

    def wait(self, status: MPI.Status | None = None) -> Any:
        """Return the result, once it is there."""
        task = self._task
        task.run()
        # With the error taken, MPI can free the request.
        self._failure, task.error = self._failure or task.error, None
        if self._failure is None or _HAS_THREADS:
            self.Wait(status)
        if self._failure is not None:
            raise self._failure
        return task.call.result()

    def test(self, status: MPI.Status | None = None) -> tuple[bool, Any]:
        """Return whether the result is there, and then the result."""
        task = self._task
        if task.poll() and (task.error is not None or self.Get_status()):
            return True, self.wait(status)
        return False, None


def _as_request(task: _Allreduce) -> Reduction:
    """MPI.Request.Waitall runs none of our code, so a thread completes a request for it."""
    def query(status: MPI.Status) -> None:
        if task.error is not None:
            raise task.error

    task.whole = MPI.Grequest.Start(query, lambda: None, lambda completed: None)
    request = Reduction(task.whole)
    for _ in range(1 if _progress.unfinished() else _QUICK_TESTS):
        if task.poll():
            return request
    if _progress.is_stopped:  # Python is exiting
        task.run()
    else:
        _progress.watch(task)
    return request


# Without the thread, which holds the others: MPI writes to a call's buffers even if the program
# drops its request.
_unfinished: list[Reduction] = []


def _forget_finished() -> None:
    _unfinished[:] = [old for old in _unfinished if not old._task.poll() or old]


before_finalize(_forget_finished)


def start(comm: MPI.Comm, call: Call) -> Reduction:
    if call.needs_finishing and not _HAS_THREADS:
        raise ValueError("below MPI.THREAD_MULTIPLE, iallreduce needs an aligned, C-contiguous "
                         "result, and a dtype and op that MPI or the components reduce as they are")
    task = _Allreduce(comm, call)
    request = _as_request(task) if _HAS_THREADS else Reduction(task.data)
    request._task = task
    if not _HAS_THREADS:
        _forget_finished()
        _unfinished.append(request)
    return request


def tell_of_refusal(comm: MPI.Comm) -> None:
    """Takes part in a call that this rank has refused, so that the others fail too."""
    if _HAS_THREADS:
        _progress.watch(_Allreduce(comm, Refusal()))
    else:
        start(comm, Refusal())
