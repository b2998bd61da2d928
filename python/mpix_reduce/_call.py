"""What every kind of allreduce comes down to."""
from __future__ import annotations

from typing import Any

from mpi4py import MPI

from ._agreement import Signature
from ._library import Array


class Call:
    """One MPI_Allreduce of contiguous arrays, and what makes the result of it."""

    signature: Signature
    send: Array | None  # None in place
    receive: Array
    datatype: MPI.Datatype
    op: MPI.Op
    needs_finishing = False

    def arguments(self) -> tuple[Any, Any, MPI.Op]:
        send = MPI.IN_PLACE if self.send is None else (self.send, self.datatype)
        return send, (self.receive, self.datatype), self.op

    def finish(self) -> None:
        """Brings what was received to the caller's array."""

    def result(self) -> Any:
        raise NotImplementedError

    def run(self, comm: MPI.Comm) -> Any:
        comm.Allreduce(*self.arguments())
        self.finish()
        return self.result()


def senders_on(comm: MPI.Comm) -> int:
    return MPI.Intercomm(comm).remote_size if comm.Is_inter() else comm.size
