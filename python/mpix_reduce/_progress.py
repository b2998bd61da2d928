"""Waits for calls in flight, and completes in a thread those that nobody waits for.

All waiting is done in the library, where it needs neither the interpreter's lock nor much CPU.
"""
from __future__ import annotations

import atexit
import ctypes
import enum
import threading
from collections.abc import Callable, Iterable
from typing import Any

from mpi4py import MPI

from ._library import library

# A wait comes back to Python so often, for signals and time limits.
_LONGEST_WAIT_MILLISECONDS = 100


def before_finalize(action: Callable[[], None]) -> None:
    """mpi4py's own MPI_Finalize comes too late for Python code."""
    def at_exit() -> None:
        if not MPI.Is_finalized():
            action()

    atexit.register(at_exit)
    MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=lambda *_: action()), True)


class Manner(enum.IntEnum):
    """manner_t of requests.c."""

    IN_FOREGROUND = 0
    IN_BACKGROUND = 1
    LOOKING_ON = 2


class Task:
    """A call that is made of requests. Any thread may poll it."""

    _lock: threading.Lock
    _is_awaited = False

    def poll(self) -> bool:
        """Advance, and return whether the task is over."""
        raise NotImplementedError

    def _next_request(self) -> MPI.Request | None:
        raise NotImplementedError

    def _completes(self, request: MPI.Request, status: MPI.Status | None = None) -> bool:
        """Tests a request under the lock. That frees it, so no wait may still look at it."""
        if self._is_awaited:
            if not request.Get_status():
                return False
            self._recall()
        return request.Test(status)

    def _recall(self) -> None:
        library.mpix_recall_requests_py()
        self._is_awaited = False

    def awaited_handle(self) -> int | None:
        with self._lock:
            request = self._next_request()
            self._is_awaited = request is not None
            return None if request is None else MPI._handleof(request)


class Wait:
    """One thread's wait. It sleeps the more, the longer no data has moved."""

    def __init__(self, manner: Manner = Manner.IN_FOREGROUND) -> None:
        self._state = (ctypes.c_double * 2)()  # wait_t of requests.c
        self._manner = int(manner)

    def for_any(self, tasks: Iterable[Task], seconds: float = float("inf")) -> None:
        """Returns when one of them is worth polling, or earlier."""
        epoch = library.mpix_epoch_py()
        handles: list[Any] = [task.awaited_handle() for task in list(tasks)]
        if handles and None not in handles:
            milliseconds = 1 + int(min(1000 * seconds, _LONGEST_WAIT_MILLISECONDS))
            library.mpix_await_py(self._state, (ctypes.c_size_t * len(handles))(*handles),
                                  len(handles), epoch, milliseconds, self._manner)


class Progress:
    """The thread starts with the first task, and sleeps while there is none."""

    def __init__(self, name: str, manner: Manner) -> None:
        self._name, self._manner = name, manner
        self._tasks: dict[Task, None] = {}
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self.is_stopped = False
        before_finalize(self.stop)

    def watch(self, task: Task) -> None:
        with self._changed:
            self._tasks[task] = None
            if self._thread is None and not self.is_stopped:
                self._thread = threading.Thread(target=self._run, name=self._name, daemon=True)
                self._thread.start()
            self._changed.notify()
        library.mpix_recall_requests_py()

    def withdraw(self, task: Task) -> None:
        if self._tasks.pop(task, False) is None:
            library.mpix_recall_requests_py()

    def unfinished(self) -> list[Task]:
        return list(self._tasks)

    def stop(self) -> None:
        with self._changed:
            self.is_stopped = True
            self._changed.notify()
        if self._thread is not None and self._thread.is_alive():
            library.mpix_recall_requests_py()
            self._thread.join()

    def _run(self) -> None:
        wait = Wait(self._manner)
        while not self.is_stopped:
            self._poll_all()
            wait.for_any(self._tasks)
            with self._changed:
                if not self._tasks and not self.is_stopped:
                    self._changed.wait()

    def _poll_all(self) -> None:
        for task in self.unfinished():
            if task.poll():
                self._tasks.pop(task, None)
