"""A thread that completes the calls that nobody waits for. It sleeps while there are none."""
from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

# Unlike os.sched_yield before Python 3.12, this lets go of the interpreter's lock.
yield_core: Callable[[], object] = ctypes.CDLL(None).sched_yield


class Task(Protocol):
    def poll(self) -> bool:
        """Advance, and return whether the task is over."""

    def pause(self) -> float:
        """The seconds that may pass until the next poll."""


class Progress:
    def __init__(self) -> None:
        self._tasks: dict[Task, None] = {}
        self._abandoned: list[Task] = []
        self._changed = threading.Condition()
        self._stopped = False
        self._thread: threading.Thread | None = None
        # A future's callback may itself wait for a future, so callbacks get threads of their own.
        self._callbacks = ThreadPoolExecutor(256, "mpix_torch callback")

    def watch(self, task: Task) -> None:
        with self._changed:
            self._tasks[task] = None
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="mpix_torch", daemon=True)
                self._thread.start()
            self._changed.notify()

    def withdraw(self, task: Task) -> None:
        self._tasks.pop(task, None)

    def abandon(self, task: Task) -> None:
        """Keep a failed task's buffers for ever, since MPI cannot cancel a collective."""
        self._abandoned.append(task)

    def unfinished(self) -> list[Task]:
        return [*self._tasks, *self._abandoned]

    def call_back(self, function: Callable[[], object]) -> None:
        try:
            self._callbacks.submit(function)
        except RuntimeError:  # Python is exiting
            function()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()
        if self._thread is not None:
            self._thread.join()

    def _poll_all(self) -> float | None:
        pauses = []
        for task in list(self._tasks):
            if task.poll():
                self.withdraw(task)
            else:
                pauses.append(task.pause())
        return min(pauses, default=None)

    def _run(self) -> None:
        while not self._stopped:
            pause = self._poll_all()
            if pause == 0:
                yield_core()
                continue
            with self._changed:
                if not self._stopped and (pause or not self._tasks):
                    self._changed.wait(pause)


progress = Progress()
