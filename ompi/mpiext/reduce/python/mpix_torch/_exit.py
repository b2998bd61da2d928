"""How a rank ends, so that no other is left waiting for it."""
from __future__ import annotations

import atexit
import os
import sys
import threading
from types import TracebackType

from mpi4py import MPI
from mpi4py.run import set_abort_status

from . import _departures
from ._progress import progress

# How long a failed rank's other threads and exit handlers may keep the job alive.
_GRACE_SECONDS = 5

_failed = False


def abort_on_exception() -> None:
    previous = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        global _failed
        if not hasattr(sys, "ps1"):  # a prompt goes on after an exception
            # Not at once: torch's own hook prints the traceback after this one returns.
            _failed = True
            set_abort_status(1)
            timer = threading.Timer(_GRACE_SECONDS, MPI.COMM_WORLD.Abort, [1])
            timer.daemon = True
            timer.start()
        previous(kind, error, trace)

    sys.excepthook = hook


def leave_at_exit(comm: MPI.Comm) -> None:
    """Depart in MPI.Finalize if the program calls that, and else while Python still runs."""
    def leave(*_: object) -> None:
        progress.stop()
        if not _failed:
            _departures.depart()

    def at_exit() -> None:
        if not MPI.Is_finalized():
            MPI.COMM_SELF.Delete_attr(key)
            # mpi4py finalizes after Python has freed the tensors that such calls write to.
            if progress.unfinished() and not _failed:
                MPI.Finalize()

    _departures.listen_on(comm)
    key = MPI.Comm.Create_keyval(delete_fn=leave)
    MPI.COMM_SELF.Set_attr(key, True)
    atexit.register(at_exit)
    os.register_at_fork(after_in_child=lambda: atexit.unregister(at_exit))
