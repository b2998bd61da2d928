"""A group's communicator, and a count of what this rank has started on it."""
from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from mpi4py import MPI

# Calls by route. A route is a channel's collectives, or its messages from one rank to another.
# Every rank on a route counts the same calls, so the counts tell who will never make which.
started: defaultdict[Hashable, int] = defaultdict(int)


class Channel:
    def __init__(self, comm: MPI.Comm, name: str, members: list[int], timeout: float) -> None:
        self.comm = comm
        self.rank, self.size = comm.rank, comm.size
        self.members = members  # their ranks in the job
        self.timeout = timeout  # in seconds
        # torch uses its names again after destroy_process_group.
        self.route = f"{name} {hash(tuple(members))}"
