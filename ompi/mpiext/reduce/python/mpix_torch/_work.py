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

import torch.distributed as dist
from mpi4py import MPI
from torch import Tensor
from torch.futures import Future

from ._channel import Channel, started
from ._departures import departed
from ._eager import eager_overrides
from ._progress import progress, yield_core
from ._staging import Staging, as_bytes

# A long wait sleeps between polls, but so briefly that it adds this share to its length.
_SLEEP_SHARE = 0.02
_SHORTEST_SLEEP, _LONGEST_SLEEP = 1e-4, 1e-2
# A poll can be counted on to move this much. A longer call needs more polls, and so sleeps less.
_BYTES_A_POLL = 256 << 10
_SECONDS_BETWEEN_CHECKS = 0.1
# A short call is usually over within so many tests, unless a rank is late.
_QUICK_TESTS = 64

# A request, its route, which call of that route it is, the rank at the other end (None for a
# collective), and the bytes that must arrive (None unless it is a receive).
_Step = tuple[MPI.Request, Hashable, int, Optional[int], Optional[int]]


def _failure(call: str, error: MPI.Exception) -> dist.DistBackendError:
    return dist.DistBackendError(f"mpix: {call} failed: {error}")


@eager_overrides
class Work(dist.Work):  # type: ignore[misc]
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

    def add_receive(self, memory: MPI.memory, peer: int, tag: int) -> None:
        request = self.channel.comm.Irecv(as_bytes(memory), peer, tag)
        self._status = MPI.Status()
        self._add_message(request, (self.channel.route, peer, self.channel.rank), peer, len(memory))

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
            progress.call_back(functools.partial(trigger.set_result, None))
        return True

    def _test(self) -> bool:
        steps, status = self._steps, self._status
        while steps:
            request, _, _, _, expected = steps[-1]
            if not request.Test(None if expected is None else status):
                return False
            steps.pop()
            if status is not None and expected is not None:
                arrived = status.Get_elements(MPI.BYTE)
                if arrived != expected:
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
        for request, route, _, _, expected in self._steps:
            if request and expected is not None:
                request.Cancel()  # or it would take a later call's message
                started[route] -= 1
        if self._steps:
            progress.abandon(self)

    def pause(self) -> float:
        polls = 1 + self.staging.nbytes // _BYTES_A_POLL
        seconds = _SLEEP_SHARE * (time.monotonic() - self._start) / polls
        return 0 if seconds < _SHORTEST_SLEEP else min(seconds, _LONGEST_SLEEP)

    def run(self, limit: float = float("inf")) -> Work:
        """Poll until it is over, or until the clock says `limit`. Raise its error."""
        try:
            while not self.poll():
                if time.monotonic() > limit:
                    with self._lock:
                        raise self._timed_out()
                if pause := self.pause():
                    time.sleep(pause)
                else:
                    yield_core()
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
        if not self._over or self._error is not None:
            progress.withdraw(self)
            if timeout and timeout > timedelta(0):
                self.run(time.monotonic() + timeout.total_seconds())
            else:
                self._start_clock()
                self.run()
        if self._future is not None:
            self._future.wait()
        return True

    def get_future(self) -> Future[list[Tensor]]:
        with self._lock:
            if self._future is None:
                self._start_clock()
                self._trigger = Future()
                # C++ sees an error that a callback raises, but not one given to set_exception.
                self._future = self._trigger.then(lambda _: self.result())
                if self._over:
                    self._trigger.set_result(None)
            return self._future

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

    def __init__(self, results: Sequence[Tensor]) -> None:
        dist.Work.__init__(self)
        self._results = results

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
    return _Finished(results)
