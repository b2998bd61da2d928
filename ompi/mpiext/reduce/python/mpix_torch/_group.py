"""The process group: torch's names for the calls, and its ways of passing their arguments."""
from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from mpi4py import MPI
from torch import Tensor
from torch._C import _distributed_c10d as c10d

from . import _reductions, _transfers
from ._channel import Channel
from ._eager import eager_overrides
from ._progress import progress
from ._work import Work, finish_quickly

Tensors = Sequence[Tensor]


def _only(items: Sequence[Any]) -> Any:
    if len(items) != 1:
        raise ValueError(f"mpix takes one tensor a rank in this call, not {len(items)}")
    return items[0]


def _options(kind: type, given: Any, **fields: Any) -> Any:
    """torch's methods take an op or a root in place of options, and need neither."""
    if isinstance(given, kind):
        return given
    options = kind()
    for name, value in fields.items():
        if value is not None:
            setattr(options, name, value)
    return options


@eager_overrides
class Group(dist.ProcessGroup):  # type: ignore[misc]
    supports_coalescing = supports_splitting = False

    def __init__(self, channel: Channel, store: dist.Store) -> None:
        super().__init__(channel.rank, channel.size)
        self._channel, self._store = channel, store
        self._name = self._description = ""

    def _begin(self, call: str, results: Tensors, timeout: float | None,
               start: Callable[..., None], *arguments: Any) -> Work:
        if not self._channel.comm:
            raise dist.DistBackendError(f"mpix: {call} on a group that has been destroyed")
        work = Work(call, self._channel, results, timeout)
        try:
            start(work, *arguments)
        except BaseException:
            work.leave_running()  # what has started still needs its tensors
            raise
        return work

    def _collective(self, call: str, results: Tensors, opts: Any, start: Callable[..., None],
                    *arguments: Any) -> Work:
        seconds = opts.timeout.total_seconds()
        work = self._begin(call, results, seconds if seconds > 0 else None, start, *arguments)
        return work.leave_running() if opts.asyncOp else work.run()

    def _message(self, call: str, tensors: Tensors, start: Callable[..., None], peer: int,
                 tag: int) -> Work:
        work = self._begin(call, tensors, float("inf"), start, _only(tensors), peer, tag)
        return work.leave_running()

    # Reductions

    def allreduce(self, tensors: Tensors | Tensor, opts: Any = None, op: Any = None) -> Work:
        if type(opts) is not c10d.AllreduceOptions:
            opts = _options(c10d.AllreduceOptions, opts, reduceOp=op if opts is None else opts)
        if type(tensors) is not list or len(tensors) != 1:
            tensors = [tensors if isinstance(tensors, Tensor) else _only(tensors)]
        comm = self._channel.comm
        request = (_reductions.start_short_all_reduce(comm, tensors[0], opts.reduceOp)
                   if comm and not opts.asyncOp else None)
        if request is not None:
            return (finish_quickly("all_reduce", self._channel, tensors, request)
                    or self._collective("all_reduce", tensors, opts, Work.add_collective, request))
        return self._collective("all_reduce", tensors, opts, _reductions.all_reduce, tensors,
                                opts.reduceOp)

    def allreduce_coalesced(self, tensors: Tensors,
                            opts: Any = c10d.AllreduceCoalescedOptions()) -> Work:
        return self._collective("all_reduce", tensors, opts, _reductions.all_reduce, tensors,
                                opts.reduceOp)

    def reduce(self, tensors: Tensors, opts: Any = c10d.ReduceOptions()) -> Work:
        return self._collective("reduce", tensors, opts, _reductions.reduce, _only(tensors),
                                opts.reduceOp, opts.rootRank)

    def reduce_scatter(self, outputs: Tensors, inputs: Sequence[Tensors],
                       opts: Any = c10d.ReduceScatterOptions()) -> Work:
        return self._collective("reduce_scatter", outputs, opts, _reductions.reduce_scatter,
                                _only(outputs), _only(inputs), opts.reduceOp)

    def reduce_scatter_single_coalesced(self, outputs: Tensors, inputs: Tensors,
                                        opts: Any = c10d.ReduceScatterOptions()) -> Work:
        return self._collective("reduce_scatter", outputs, opts, _reductions.reduce_scatter_single,
                                outputs, inputs, opts.reduceOp)

    def reduce_scatter_single(self, output: Tensor, input: Tensor,
                              opts: Any = c10d.ReduceScatterOptions()) -> Work:
        return self.reduce_scatter_single_coalesced([output], [input], opts)

    # Transfers

    def broadcast(self, tensors: Tensors | Tensor, opts: Any = None, root: Any = None) -> Work:
        opts = _options(c10d.BroadcastOptions, opts, rootRank=root if opts is None else opts)
        tensor = tensors if isinstance(tensors, Tensor) else _only(tensors)
        return self._collective("broadcast", [tensor], opts, _transfers.broadcast, tensor,
                                opts.rootRank)

    def allgather(self, outputs: Any, inputs: Tensors | Tensor,
                  opts: Any = c10d.AllgatherOptions()) -> Work:
        if isinstance(inputs, Tensor):
            outputs, inputs = [outputs], [inputs]
        return self._collective("all_gather", _only(outputs), opts, _transfers.all_gather, outputs,
                                [_only(inputs)])

    def allgather_coalesced(self, outputs_by_rank: Sequence[Tensors], inputs: Tensors,
                            opts: Any = c10d.AllgatherOptions()) -> Work:
        if any(len(outputs) != len(inputs) for outputs in outputs_by_rank):
            raise ValueError("mpix: all_gather_coalesced needs a list for each rank, each as long "
                             "as that of the inputs")
        results = [output for outputs in outputs_by_rank for output in outputs]
        return self._collective("all_gather", results, opts, _transfers.all_gather,
                                list(zip(*outputs_by_rank)), inputs)

    def all_gather_single_coalesced(self, outputs: Tensors, inputs: Tensors,
                                    opts: Any = c10d.AllgatherOptions()) -> Work:
        return self._collective("all_gather", outputs, opts, _transfers.all_gather_single, outputs,
                                inputs)

    def all_gather_single(self, output: Tensor, input: Tensor,
                          opts: Any = c10d.AllgatherOptions()) -> Work:
        return self.all_gather_single_coalesced([output], [input], opts)

    def gather(self, outputs: Sequence[Tensors], inputs: Tensors,
               opts: Any = c10d.GatherOptions()) -> Work:
        results = _only(outputs) if outputs else []
        return self._collective("gather", results, opts, _transfers.gather, results, _only(inputs),
                                opts.rootRank)

    def gather_single(self, output: Tensor, input: Tensor,
                      opts: Any = c10d.GatherOptions()) -> Work:
        return self._collective("gather", [output], opts, _transfers.gather_single, output, input,
                                opts.rootRank)

    def scatter(self, outputs: Tensors, inputs: Sequence[Tensors],
                opts: Any = c10d.ScatterOptions()) -> Work:
        return self._collective("scatter", outputs, opts, _transfers.scatter, _only(outputs),
                                _only(inputs) if inputs else [], opts.rootRank)

    def alltoall(self, outputs: Tensors, inputs: Tensors,
                 opts: Any = c10d.AllToAllOptions()) -> Work:
        return self._collective("all_to_all", outputs, opts, _transfers.all_to_all, outputs, inputs)

    def all_to_all_single(self, output: Tensor, input: Tensor, output_split_sizes: Sequence[int],
                          input_split_sizes: Sequence[int],
                          opts: Any = c10d.AllToAllOptions()) -> Work:
        return self._collective("all_to_all", [output], opts, _transfers.all_to_all_single, output,
                                input, output_split_sizes, input_split_sizes)

    def send(self, tensors: Tensors, peer: int, tag: int) -> Work:
        return self._message("send", tensors, _transfers.send, peer, tag)

    def recv(self, tensors: Tensors, peer: int, tag: int) -> Work:
        return self._message("recv", tensors, _transfers.receive, peer, tag)

    def recv_anysource(self, tensors: Tensors, tag: int) -> Work:
        return self.recv(tensors, MPI.ANY_SOURCE, tag)

    def barrier(self, opts: Any = c10d.BarrierOptions()) -> Work:
        return self._collective("barrier", [], opts, _transfers.barrier)

    def monitored_barrier(self, timeout: timedelta | None = None,
                          wait_all_ranks: bool = False) -> None:
        channel, seconds = self._channel, timeout.total_seconds() if timeout else None
        _transfers.roll_call(lambda: Work("monitored_barrier", channel, (), seconds),
                             range(channel.size), channel.rank)

    # The names before PyTorch 2.13
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    alltoall_base = all_to_all_single

    # torch expects a group to keep these in a back end of C++, and this one has none.

    def getBackendName(self) -> str:
        return "mpix"

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    def get_group_store(self) -> dist.Store:
        return self._store

    @property
    def _device_types(self) -> list[torch.device]:
        return [torch.device("cpu")]

    def _get_backend(self, device: torch.device) -> Group:
        if device.type != "cpu":
            raise dist.DistBackendError(f"mpix takes tensors on the CPU, not on {device}")
        return self

    def set_timeout(self, timeout: timedelta) -> None:
        self._channel.timeout = timeout.total_seconds()

    def shutdown(self) -> None:
        """Waits for nobody, since programs also call it on their way out with an exception."""
        channel = self._channel
        in_use = any(isinstance(work, Work) and work.channel is channel
                     for work in progress.unfinished())
        if channel.comm and not in_use and not MPI.Is_finalized():
            channel.comm.Free()
        channel.comm = MPI.COMM_NULL

    abort = shutdown
