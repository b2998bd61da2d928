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

from . import _callbacks, _observers, _reductions, _sparse, _transfers
from ._channel import Channel
from ._eager import eager_overrides
from ._work import Work, abandoned, finish_quickly, progress

Tensors = Sequence[Tensor]

_FIELDS = {"op": "reduceOp", "root": "rootRank"}


def _only(items: Sequence[Any]) -> Any:
    if len(items) != 1:
        raise ValueError(f"mpix takes one tensor a rank in this call, not {len(items)}")
    return items[0]


def _options(kind: type, names: str, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """torch's methods take either options, or their fields in the order of `names`."""
    if given and isinstance(given[0], kind):
        return given[0]
    if "opts" in named:
        return named["opts"]
    order = names.split()
    if len(given) > len(order) or not set(order[len(given):]).issuperset(named):
        raise TypeError(f"mpix: expected {kind.__name__} or ({', '.join(order)})")
    options = kind()
    for name, value in [*zip(order, given), *named.items()]:
        if value is not None:
            setattr(options, _FIELDS.get(name, name), value)
    return options


def _one(tensors: Tensors | Tensor) -> Tensor:
    """torch's methods take a tensor, or a list of one."""
    return tensors if isinstance(tensors, Tensor) else _only(tensors)


def _one_list(lists: Sequence[Any]) -> Any:
    """The same for a list of tensors. A rank that is not the root may pass none."""
    return lists if not lists or isinstance(lists[0], Tensor) else _only(lists)


def _start(work: Work, start: Callable[..., None], arguments: Sequence[Any], waits: bool) -> Work:
    if not work.channel.comm:
        raise dist.DistBackendError(f"mpix: {work.call} on a group that has been destroyed")
    try:
        start(work, *arguments)
    except BaseException:
        work.leave_running()  # what has started still needs its tensors
        raise
    return work.run() if waits else work.leave_running()


def _make(work: Work, start: Callable[..., None], arguments: Sequence[Any], waits: bool) -> Work:
    if not _observers.are_there_any():
        return _start(work, start, arguments, waits)
    with _observers.observed(work.call):
        return _start(work, start, arguments, waits)


@eager_overrides
class Group(dist.ProcessGroup):  # type: ignore[misc]
    supports_coalescing = supports_splitting = False

    def __init__(self, channel: Channel, callbacks_channel: Channel, store: dist.Store) -> None:
        super().__init__(channel.rank, channel.size)
        self._channel, self._callbacks_channel, self._store = channel, callbacks_channel, store
        self._name = self._description = ""

    def _channel_for(self, call: str) -> Channel:
        if not _callbacks.is_in_callback():
            return self._channel
        _callbacks.await_turn(call, self._callbacks_channel.timeout)
        return self._callbacks_channel

    def _collective(self, call: str, results: Tensors, opts: Any, start: Callable[..., None],
                    *arguments: Any) -> Work:
        seconds = opts.timeout.total_seconds()
        work = Work(call, self._channel_for(call), results, seconds if seconds > 0 else None)
        return _make(work, start, arguments, waits=not opts.asyncOp)

    def _message(self, call: str, tensors: Tensors, start: Callable[..., None], peer: int,
                 tag: int) -> Work:
        work = Work(call, self._channel, tensors, float("inf"))
        return _make(work, start, (_only(tensors), peer, tag), waits=False)

    # Reductions

    def allreduce(self, tensors: Any = None, *given: Any, tensor: Any = None, **named: Any) -> Work:
        opts = _options(c10d.AllreduceOptions, "op timeout", given, named)
        if type(tensors) is not list or len(tensors) != 1:
            tensors = [_one(tensor if tensors is None else tensors)]
        channel = self._channel_for("all_reduce")
        if channel.comm and not opts.asyncOp and not _observers.are_there_any():
            request = _reductions.start_short_all_reduce(channel.comm, tensors[0], opts.reduceOp)
            if request is not None:
                return (finish_quickly("all_reduce", channel, tensors, request)
                        or self._collective("all_reduce", tensors, opts, Work.add_collective,
                                            request))
        if tensors[0].is_sparse:
            return self._collective("all_reduce", tensors, opts, _sparse.all_reduce, tensors[0],
                                    opts.reduceOp)
        return self._collective("all_reduce", tensors, opts, _reductions.all_reduce, tensors,
                                opts.reduceOp)

    def allreduce_coalesced(self, tensors: Tensors,
                            opts: Any = c10d.AllreduceCoalescedOptions()) -> Work:
        return self._collective("all_reduce_coalesced", tensors, opts, _reductions.all_reduce,
                                tensors, opts.reduceOp)

    def reduce(self, tensors: Any = None, *given: Any, tensor: Any = None, **named: Any) -> Work:
        opts = _options(c10d.ReduceOptions, "root op timeout", given, named)
        tensor = _one(tensor if tensors is None else tensors)
        return self._collective("reduce", [tensor], opts, _reductions.reduce, tensor,
                                opts.reduceOp, opts.rootRank)

    def reduce_scatter(self, output_tensors: Any = None, input_tensors: Any = None, *given: Any,
                       output: Any = None, input: Any = None, **named: Any) -> Work:
        opts = _options(c10d.ReduceScatterOptions, "op timeout", given, named)
        output = _one(output if output_tensors is None else output_tensors)
        parts = _one_list(input if input_tensors is None else input_tensors)
        return self._collective("reduce_scatter", [output], opts, _reductions.reduce_scatter,
                                output, parts, opts.reduceOp)

    def reduce_scatter_single_coalesced(self, outputs: Tensors, inputs: Tensors,
                                        opts: Any = c10d.ReduceScatterOptions()) -> Work:
        return self._collective("reduce_scatter_single_coalesced", outputs, opts,
                                _reductions.reduce_scatter_single, outputs, inputs, opts.reduceOp)

    def reduce_scatter_single(self, output: Tensor, input: Tensor,
                              opts: Any = c10d.ReduceScatterOptions()) -> Work:
        return self._collective("reduce_scatter_single", [output], opts,
                                _reductions.reduce_scatter_single, [output], [input], opts.reduceOp)

    # Transfers

    def broadcast(self, tensors: Any = None, *given: Any, tensor: Any = None, **named: Any) -> Work:
        opts = _options(c10d.BroadcastOptions, "root timeout", given, named)
        tensor = _one(tensor if tensors is None else tensors)
        return self._collective("broadcast", [tensor], opts, _transfers.broadcast, tensor,
                                opts.rootRank)

    def allgather(self, output_tensors: Sequence[Any], input_tensors: Any = None, *given: Any,
                  input_tensor: Any = None, **named: Any) -> Work:
        opts = _options(c10d.AllgatherOptions, "timeout", given, named)
        outputs = _one_list(output_tensors)
        mine = _one(input_tensor if input_tensors is None else input_tensors)
        return self._collective("all_gather", outputs, opts, _transfers.all_gather, [outputs],
                                [mine])

    def allgather_coalesced(self, outputs_by_rank: Sequence[Tensors], inputs: Tensors,
                            opts: Any = c10d.AllgatherOptions()) -> Work:
        if any(len(outputs) != len(inputs) for outputs in outputs_by_rank):
            raise ValueError("mpix: all_gather_coalesced needs a list for each rank, each as long "
                             "as that of the inputs")
        results = [output for outputs in outputs_by_rank for output in outputs]
        return self._collective("all_gather_coalesced", results, opts, _transfers.all_gather,
                                list(zip(*outputs_by_rank)), inputs)

    def all_gather_single_coalesced(self, outputs: Tensors, inputs: Tensors,
                                    opts: Any = c10d.AllgatherOptions()) -> Work:
        return self._collective("all_gather_single_coalesced", outputs, opts,
                                _transfers.all_gather_single, outputs, inputs)

    def all_gather_single(self, output: Tensor, input: Tensor,
                          opts: Any = c10d.AllgatherOptions()) -> Work:
        return self._collective("all_gather_single", [output], opts, _transfers.all_gather_single,
                                [output], [input])

    def gather(self, output_tensors: Sequence[Any], input_tensors: Any = None, *given: Any,
               input_tensor: Any = None, **named: Any) -> Work:
        opts = _options(c10d.GatherOptions, "root timeout", given, named)
        results = _one_list(output_tensors)
        mine = _one(input_tensor if input_tensors is None else input_tensors)
        return self._collective("gather", results, opts, _transfers.gather, results, mine,
                                opts.rootRank)

    def gather_single(self, output: Tensor, input: Tensor,
                      opts: Any = c10d.GatherOptions()) -> Work:
        return self._collective("gather_single", [output], opts, _transfers.gather_single, output,
                                input, opts.rootRank)

    def scatter(self, output_tensors: Any = None, input_tensors: Sequence[Any] = (), *given: Any,
                output_tensor: Any = None, **named: Any) -> Work:
        opts = _options(c10d.ScatterOptions, "root timeout", given, named)
        output = _one(output_tensor if output_tensors is None else output_tensors)
        return self._collective("scatter", [output], opts, _transfers.scatter, output,
                                _one_list(input_tensors), opts.rootRank)

    def alltoall(self, outputs: Tensors, inputs: Tensors,
                 opts: Any = c10d.AllToAllOptions()) -> Work:
        return self._collective("all_to_all", outputs, opts, _transfers.all_to_all, outputs, inputs)

    def all_to_all_single(self, output: Tensor, input: Tensor, output_split_sizes: Sequence[int],
                          input_split_sizes: Sequence[int], *given: Any, **named: Any) -> Work:
        opts = _options(c10d.AllToAllOptions, "timeout", given, named)
        return self._collective("all_to_all_single", [output], opts, _transfers.all_to_all_single,
                                output, input, output_split_sizes, input_split_sizes)

    def send(self, tensors: Tensors, peer: int, tag: int) -> Work:
        return self._message("send", tensors, _transfers.send, peer, tag)

    def recv(self, tensors: Tensors, peer: int, tag: int) -> Work:
        return self._message("recv", tensors, _transfers.receive, peer, tag)

    def recv_anysource(self, tensors: Tensors, tag: int) -> Work:
        return self.recv(tensors, MPI.ANY_SOURCE, tag)

    def barrier(self, *given: Any, **named: Any) -> Work:
        opts = _options(c10d.BarrierOptions, "timeout", given, named)
        return self._collective("barrier", [], opts, _transfers.barrier)

    def monitored_barrier(self, timeout: timedelta | None = None,
                          wait_all_ranks: bool = False) -> None:
        channel = self._channel_for("monitored_barrier")
        seconds = timeout.total_seconds() if timeout else None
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
        self._channel.timeout = self._callbacks_channel.timeout = timeout.total_seconds()

    def shutdown(self) -> None:
        """Waits for nobody, since programs also call it on their way out with an exception."""
        in_use = [work.channel for work in [*progress.unfinished(), *abandoned]
                  if isinstance(work, Work)]
        for channel in self._channel, self._callbacks_channel:
            if channel.comm and channel not in in_use and not MPI.Is_finalized():
                channel.comm.Free()
            channel.comm = MPI.COMM_NULL

    abort = shutdown
