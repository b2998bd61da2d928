"""Joins the MPI job, checks that it is what torch takes it for, and makes groups in it."""
from __future__ import annotations

import array
import functools
import os
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qsl, urlparse

import torch.distributed as dist
from mpi4py import MPI

from mpix_reduce._substitutes import has_components

from . import HOW_TO_LAUNCH, _exit, _transfers
from ._channel import Channel
from ._group import Group
from ._store import share_store
from ._work import Work

# Where launchers say how many processes they started.
_TASK_COUNTS = ("SLURM_STEP_NUM_TASKS", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "WORLD_SIZE")
_FALSE = ("", "0", "f", "false", "n", "no", "disabled")


def _own_mpi() -> str:
    vendor, version = MPI.get_vendor()
    return f"{vendor} {'.'.join(map(str, version))}"


def _check_launcher() -> None:
    if MPI.COMM_WORLD.size > 1:
        return
    for name in _TASK_COUNTS:
        if os.environ.get(name, "1") != "1":
            raise dist.DistBackendError(
                f"mpix: {name} is {os.environ[name]}, but to MPI this process is alone. mpi4py "
                f"runs on {_own_mpi()}, so the launcher must be one for that MPI. {HOW_TO_LAUNCH}")


def _check_components(job: MPI.Intracomm) -> None:
    """A job works without them, but should not lack what it has asked for in silence."""
    served = array.array("i", [has_components()])
    job.Allreduce(MPI.IN_PLACE, served)
    if 0 < served[0] < job.size:
        raise dist.DistBackendError("mpix: the avxplus components serve only some of the ranks. "
                                    f"{HOW_TO_LAUNCH}")
    is_ordered = os.environ.get("OMPI_MCA_coll_ordered_enable", "").lower() not in _FALSE
    if is_ordered and not has_components():
        raise dist.DistBackendError(
            "mpix: coll_ordered_enable is set, but the avxplus components do not serve this job. "
            f"mpi4py runs on {_own_mpi()}, and they serve only the Open MPI that they were built "
            f"for. {HOW_TO_LAUNCH}")


@functools.cache
def _join() -> MPI.Intracomm:
    """Collective, the first time. Returns a communicator of the whole job, for our own messages."""
    if MPI.COMM_WORLD.size > 1:
        _exit.abort_on_error()
    _check_launcher()
    if MPI.Query_thread() < MPI.THREAD_MULTIPLE:
        raise dist.DistBackendError("mpix: MPI must run with MPI_THREAD_MULTIPLE. Leave "
                                    "mpi4py.rc.threads and thread_level at their defaults.")
    job = MPI.Intracomm(MPI.COMM_WORLD.Dup())
    _check_components(job)
    _exit.leave_at_exit(MPI.COMM_WORLD.Dup())
    return job


def _check_place(rank: int, size: int) -> None:
    world = MPI.COMM_WORLD
    if (rank, size) != (world.rank, world.size):
        raise dist.DistBackendError(
            f"mpix: to torch this is rank {rank} of {size}, but to MPI rank {world.rank} of "
            f'{world.size}. Use init_method="mpix://" without rank and world_size. {HOW_TO_LAUNCH}')


def _meet(call: str, members: list[int], timeout: timedelta) -> None:
    """Comes before calls of MPI that block without a time limit."""
    job = _join()
    everyone = Channel(job, "job", list(range(job.size)), timeout.total_seconds())
    _transfers.roll_call(lambda: Work(call, everyone), members, job.rank)


def rendezvous(url: str, timeout: timedelta) -> tuple[dist.Store, int, int]:
    job = _join()
    given = dict(parse_qsl(urlparse(url).query))
    _check_place(int(given.get("rank", job.rank)), int(given.get("world_size", job.size)))
    _meet("init_process_group", list(range(job.size)), timeout)
    return share_store(job, timeout), job.rank, job.size


def create_group(request: Any) -> Group:
    """Only the members of a group call this. The default group names none."""
    job = _join()
    if request.global_ranks_in_group:
        _check_place(dist.get_rank(), dist.get_world_size())
    else:
        _check_place(request.group_rank, request.group_size)
    members = list(request.global_ranks_in_group or range(job.size))
    _meet("new_group", members, request.timeout)
    world = job.Get_group()
    chosen = world.Incl(members)
    comm = job.Create_group(chosen)
    chosen.Free()
    world.Free()
    seconds = request.timeout.total_seconds()
    return Group(Channel(comm, request.group_id, members, seconds),
                 Channel(comm.Dup(), f"{request.group_id} in callbacks", members, seconds),
                 request.store)
