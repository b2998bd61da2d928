"""One call of torch.distributed in flight.

Every call is made of MPI's non-blocking ones, which alone can be given up when time runs out.
"""
from __future__ import annotations

import functools
import threading
import time
from collections.abc import Hashable, Sequence
from datetime import timedelta
from typing import Optional

import torch
import torch.distributed as dist
from mpi4py import MPI
from torch import Tensor
from torch.futures import Future

from mpix_reduce._progress import Manner, Progress, Task, Wait

from . import _callbacks, _observers
from ._channel import Channel, started
from ._departures import departed
from ._eager import eager_overrides
from ._staging import Staging, as_bytes
from ._typed_future import as_list_of_tensors

_SECONDS_BETWEEN_CHECKS = 0.1
# A short call is usually over within so many tests, unless a rank is late.
_QUICK_TESTS = 64

# A request, its route, which call of that route it is, the rank at the other end (None for a
# collective), and the fewest bytes that must arrive (None unless it is a receive).
_Step = tuple[MPI.Request, Hashable, int, Optional[int], Optional[int]]

progress = Progress("mpix_torch", Manner.IN_BACKGROUND)
# Failed calls keep their buffers for ever, since MPI cannot cancel a collective.
abandoned: list[Work] = []


def _failure(call: str, error: MPI.Exception) -> dist.DistBackendError:
    return dist.DistBackendError(f"mpix: {call} failed: {error}")


@eager_overrides
class Work(dist.Work, Task):  # type: ignore[misc]
    _over = False
    _error: Exception | None = None
    _status: MPI.Status | None = None
    _trigger: Future[None] | None = None
    _future: Future[list[Tensor]] | None = None

    def __init__(self, call: str, channel: Channel, results: Sequence[Tensor] = (),
                 timeout: float | None = None) -> None:
        dist.Work.__init__(self)
        self.call, self.channel = call, channel
        self.staging = Staging()
        self._results = results
        self._steps: list[_Step] = []
        self._lock = threading.Lock()
        self._start = time.monotonic()
        self._next_check = self._start + _SECONDS_BETWEEN_CHECKS
        self._deadline = self._start + (timeout or channel.timeout)

    # Starting

    def another(self) -> Work:
        """For a step that must be over before this one can start."""
        return Work(self.call, self.channel, (), self._deadline - self._start)

    def check_one_for_each_rank(self, items: Sequence[object]) -> None:
        if len(items) != self.channel.size:
            raise ValueError(f"mpix: {self.call} needs a list of {self.channel.size}, one for each "
                             f"rank, not of {len(items)}")

    def add_collective(self, request: MPI.Request) -> None:
        route = self.channel.route
        started[route] += 1
        self._steps.append((request, route, started[route], None, None))

    def add_send(self, memory: MPI.memory, peer: int, tag: int) -> None:
        request = self.channel.comm.Isend(as_bytes(memory), peer, tag)
        self._add_message(request, (self.channel.route, self.channel.rank, peer), peer, None)

    def add_receive(self, memory: MPI.memory, peer: int, tag: int, fewest_bytes: int) -> None:
        request = self.channel.comm.Irecv(as_bytes(memory), peer, tag)
        self._status = MPI.Status()
        self._add_message(request, (self.channel.route, peer, self.channel.rank), peer,
                          fewest_bytes)

    def _add_message(self, request: MPI.Request, route: Hashable, peer: int,
                     expected: int | None) -> None:
        started[route] += 1
        self._steps.append((request, route, started[route], peer, expected))

    def leave_running(self) -> Work:
        if not self.poll():
            progress.watch(self)
        return self

    # Advancing

    def poll(self) -> bool:
        with self._lock:
            if self._over:
                return True
            try:
                if not self._test():
                    self._check_peers()
                    return False
                self.staging.deliver()
            except MPI.Exception as error:
                self._fail(_failure(self.call, error))
            except RuntimeError as error:
                self._fail(error)
            self._over = True
            trigger = self._trigger
        if trigger is not None:
            _callbacks.call_soon(functools.partial(trigger.set_result, None))
        return True

    def _test(self) -> bool:
        steps, status = self._steps, self._status
        while steps:
            request, _, _, _, expected = steps[-1]
            if not self._completes(request, None if expected is None else status):
                return False
            steps.pop()
            if status is not None and expected is not None:
                arrived = status.Get_elements(MPI.BYTE)
                if arrived < expected:
                    raise dist.DistBackendError(
                        f"mpix: {self.call} expected {expected} bytes from rank "
                        f"{self.channel.members[status.source]}, which sent {arrived}")
        return True

    def _check_peers(self) -> None:
        now = time.monotonic()
        if now > self._deadline:
            raise self._timed_out()
        if now < self._next_check:
            return
        self._next_check = now + _SECONDS_BETWEEN_CHECKS
        for rank, calls in departed().items():
            for _, route, number, peer, _ in self._steps:
                if rank in self._ranks_at(peer) and calls.get(route, 0) < number:
                    raise dist.DistBackendError(f"mpix: rank {rank} has exited without making "
                                                f"this {self.call}")

    def _ranks_at(self, peer: int | None) -> list[int]:
        members = self.channel.members
        return members if peer is None else [] if peer == MPI.ANY_SOURCE else [members[peer]]

    def _timed_out(self) -> dist.DistBackendError:
        late = {rank for request, _, _, peer, _ in self._steps
                if peer is not None and not request.Get_status() for rank in self._ranks_at(peer)}
        return dist.DistBackendError(
            f"mpix: {self.call} timed out after {time.monotonic() - self._start:.1f} s"
            + (f", waiting for ranks {sorted(late)}" if late else ""))

    def _fail(self, error: Exception) -> None:
        self._error = error
        self._recall()
        for request, route, _, _, expected in self._steps:
            if request and expected is not None:
                request.Cancel()  # or it would take a later call's message
                started[route] -= 1
        if self._steps:
            abandoned.append(self)

    def _next_request(self) -> MPI.Request | None:
        return None if self._over or not self._steps else self._steps[-1][0]

    def run(self, limit: float = float("inf")) -> Work:
        """Poll until it is over, or until the clock says `limit`. Raise its error."""
        try:
            wait = None
            while not self.poll():
                now = time.monotonic()
                if now > limit:
                    with self._lock:
                        raise self._timed_out()
                wait = wait or Wait()
                wait.for_any([self], max(min(limit, self._deadline) - now, 0))
        except BaseException:
            progress.watch(self)
            raise
        if self._error is not None:
            raise self._error
        return self

    def _start_clock(self) -> None:
        """As in Gloo, the time of a send or a receive runs only once someone waits for it."""
        if self._deadline == float("inf"):
            self._deadline = time.monotonic() + self.channel.timeout

    # What torch calls

    def wait(self, timeout: timedelta | None = None) -> bool:
        if not self._over and _observers.is_profiling():
            with _observers.observed(f"wait for {self.call}"):
                self._finish(timeout)
        elif not self._over or self._error is not None:
            self._finish(timeout)
        if self._future is not None:
            self._future.wait()
        return True

    def _finish(self, timeout: timedelta | None) -> None:
        progress.withdraw(self)
        if timeout and timeout > timedelta(0):
            self.run(time.monotonic() + timeout.total_seconds())
        else:
            self._start_clock()
            self.run()

    def get_future(self) -> Future[list[Tensor]]:
        with self._lock:
            if self._future is None:
                self._start_clock()
                self._future = self._make_future()
            return self._future

    def _make_future(self) -> Future[list[Tensor]]:
        self._trigger = Future()
        # C++ sees an error that a callback raises, but not one given to set_exception.
        future = self._trigger.then(lambda _: self.result())
        if self._over:
            self._trigger.set_result(None)
        if self.call == "all_reduce" and self._results[0].dtype is torch.float16:
            future = as_list_of_tensors(future, list(self._results))
        if self.call not in ("send", "recv"):  # which the other ranks know nothing of
            _callbacks.order_callbacks_of(future)
        return future

    def result(self) -> list[Tensor]:
        if self._error is not None:
            raise self._error
        return list(self._results)

    def is_completed(self) -> bool:
        return self.poll()

    def is_success(self) -> bool:
        return self._error is None

    def exception(self) -> Exception | None:
        return self._error

    def source_rank(self) -> int:
        if self._status is None or not self._over:
            raise ValueError("mpix: only a finished receive has a source")
        return self._status.source

    _source_rank = source_rank


class _Finished(Work):
    """Costs a fraction of a Work, whose bookkeeping takes longer than a short call."""
    _over, _deadline, _lock = True, 0.0, threading.Lock()

    def __init__(self, call: str, results: Sequence[Tensor]) -> None:
        dist.Work.__init__(self)
        self.call, self._results = call, results

    def wait(self, timeout: timedelta | None = None) -> bool:
        return True


def finish_quickly(call: str, channel: Channel, results: Sequence[Tensor],
                   request: MPI.Request) -> Work | None:
    """Tests a collective for a moment. If that gives None, the caller must add it to a Work."""
    try:
        for _ in range(_QUICK_TESTS):
            if request.Test():
                break
        else:
            return None
    except BaseException as error:
        work = Work(call, channel, results)
        work.add_collective(request)
        work.leave_running()
        if isinstance(error, MPI.Exception):
            raise _failure(call, error) from None
        raise
    started[channel.route] += 1
    return _Finished(call, results)
