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
from ._exit_status import on_error_status
from ._work import abandoned, progress

# How long a failed rank's other threads, its exit handlers and the other ranks may keep the job
# alive.
_GRACE_SECONDS = 5

_raised = False
_all_have_left = threading.Event()


def _abort_after_grace(status: int) -> None:
    def abort() -> None:
        if not _all_have_left.wait(_GRACE_SECONDS) and not MPI.Is_finalized():
            MPI.COMM_WORLD.Abort(status)

    threading.Thread(target=abort, name="mpix_torch abort", daemon=True).start()


def abort_on_error() -> None:
    """Not at once: torch has yet to print the traceback, and other ranks may be leaving too."""
    previous, own_process = sys.excepthook, os.getpid()

    def on_exception(kind: type[BaseException], error: BaseException,
                     trace: TracebackType | None) -> None:
        global _raised
        if not hasattr(sys, "ps1") and os.getpid() == own_process:  # a prompt goes on
            _raised = True
            set_abort_status(1)
            _abort_after_grace(1)
        previous(kind, error, trace)

    def on_exit(status: int) -> None:
        if os.getpid() == own_process:
            _abort_after_grace(status)

    sys.excepthook = on_exception
    on_error_status(on_exit)


def leave_at_exit(comm: MPI.Comm) -> None:
    """Depart in MPI.Finalize if the program calls that, and else while Python still runs."""
    def leave(*_: object) -> None:
        progress.stop()
        if not _raised:
            _departures.depart()
            _all_have_left.set()

    def at_exit() -> None:
        if not MPI.Is_finalized():
            MPI.COMM_SELF.Delete_attr(key)
            # mpi4py finalizes after Python has freed the tensors that such calls write to.
            if (progress.unfinished() or abandoned) and not _raised:
                MPI.Finalize()

    _departures.listen_on(comm)
    key = MPI.Comm.Create_keyval(delete_fn=leave)
    MPI.COMM_SELF.Set_attr(key, True)
    atexit.register(at_exit)
    os.register_at_fork(after_in_child=lambda: atexit.unregister(at_exit))
