"""Tells of ranks that have exited. MPI_Finalize waits for all ranks, so MPI never would."""
from __future__ import annotations

import threading
import time
from collections.abc import Hashable

from mpi4py import MPI

from ._channel import started

# Ranks that exit within this many seconds of each other need not tell each other.
_PATIENCE = 1.0

_comm: MPI.Comm | None = None
_departed: dict[int, dict[Hashable, int]] = {}
_lock = threading.Lock()


def listen_on(comm: MPI.Comm) -> None:
    global _comm
    _comm = comm


def departed() -> dict[int, dict[Hashable, int]]:
    """The ranks of the job that have exited, and what each had started."""
    with _lock:
        while _comm is not None and (message := _comm.improbe()):
            rank, calls = message.recv()
            _departed[rank] = calls
        return dict(_departed)


def _await(requests: list[MPI.Request], seconds: float = float("inf")) -> bool:
    start = time.monotonic()
    while not MPI.Request.Testall(requests):
        waited = time.monotonic() - start
        if waited > seconds:
            return False
        departed()  # a long notice is not sent until it is received
        time.sleep(min(waited / 20, 0.01))
    return True


def depart() -> None:
    """Return when all ranks have come here."""
    global _comm
    assert _comm is not None
    all_here = _comm.Ibarrier()
    if not _await([all_here], _PATIENCE):
        notice = _comm.rank, dict(started)
        notices = [_comm.isend(notice, peer) for peer in range(_comm.size) if peer != _comm.rank]
        _await([all_here, *notices])
    _await([_comm.Ibarrier()])
    # Exit handlers that run after ours may still make calls.
    _comm = None
    _departed.clear()
