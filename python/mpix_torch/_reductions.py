"""The reductions. The avxplus components serve them, if the job has those."""
from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from mpi4py import MPI
from torch import Tensor
from torch.autograd.graph import increment_version
from torch.distributed import ReduceOp

from mpix_reduce import MPIX_AVG, buffer
from mpix_reduce._arrays import op_for
from mpix_reduce._library import Array
from mpix_reduce._substitutes import Substitute, substitute_for

from ._staging import MOST_ELEMENTS, PIECE, memory_of, needs_no_staging
from ._work import Work

_SHORT_BYTES = 64 << 10

_DTYPES = {
    torch.bool, torch.int8, torch.int16, torch.int32, torch.int64,
    torch.uint8, torch.uint16, torch.uint32, torch.uint64,
    torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64, torch.complex128}

# MPI lacks these, so they travel in a wider type, and are rounded once.
_WIDER = {
    torch.complex32: torch.complex64,
    torch.float8_e4m3fn: torch.float32, torch.float8_e4m3fnuz: torch.float32,
    torch.float8_e5m2: torch.float32, torch.float8_e5m2fnuz: torch.float32}

# Each op, and the kinds of dtype that it makes sense on.
_OPS = {
    "SUM": (MPI.SUM, {"bool", "integer", "real", "complex"}),
    "PRODUCT": (MPI.PROD, {"bool", "integer", "real", "complex"}),
    "AVG": (MPIX_AVG, {"integer", "real", "complex"}),
    "PREMUL_SUM": (MPI.SUM, {"real", "complex"}),
    "MAX": (MPI.MAX, {"bool", "integer", "real"}),
    "MIN": (MPI.MIN, {"bool", "integer", "real"}),
    "BAND": (MPI.BAND, {"bool", "integer"}),
    "BOR": (MPI.BOR, {"bool", "integer"}),
    "BXOR": (MPI.BXOR, {"bool", "integer"})}


class _Method(NamedTuple):
    dtype: torch.dtype  # that is reduced
    datatype: MPI.Datatype
    op: MPI.Op
    scales: bool
    substitute: Substitute | None
    array_dtype: np.dtype[Any]  # as the substitute sees the elements


def _kind(dtype: torch.dtype) -> str:
    return ("bool" if dtype is torch.bool else "complex" if dtype.is_complex
            else "real" if dtype.is_floating_point else "integer")


@functools.cache
def _method(op_number: int, dtype: torch.dtype) -> _Method:
    name = ReduceOp.RedOpType(op_number).name
    travels = _WIDER.get(dtype, dtype)
    if dtype in (torch.float16, torch.bfloat16) and name in ("PRODUCT", "PREMUL_SUM"):
        travels = torch.float32
    if name not in _OPS or travels not in _DTYPES or _kind(dtype) not in _OPS[name][1]:
        raise TypeError(f"mpix: ReduceOp.{name} is not defined on {dtype}")
    array, datatype = buffer(torch.from_numpy(np.zeros(16, np.uint8)).view(travels))
    op = op_for(_OPS[name][0], datatype)
    substitute = substitute_for(op, datatype, array.dtype)
    if substitute is not None:
        datatype, op = buffer(np.empty(0, substitute.dtype))[1], substitute.op
    return _Method(travels, datatype, op, name == "PREMUL_SUM", substitute, array.dtype)


def _scaled(tensor: Tensor, op: ReduceOp) -> Tensor:
    return tensor.data * op.__getstate__()[1]


def _source(work: Work, tensor: Tensor, op: ReduceOp, method: _Method) -> Tensor:
    source = work.staging.source(tensor, method.dtype)
    return work.staging.source(_scaled(source, op), method.dtype) if method.scales else source


def _in_place(work: Work, tensor: Tensor, op: ReduceOp, method: _Method) -> Tensor:
    target = work.staging.target(tensor, method.dtype, read=True)
    if method.scales:
        with torch.inference_mode():
            target.data.copy_(_scaled(target, op))
    return target


def _elements(staged: Tensor, method: _Method) -> Array:
    memory: Any = memory_of(staged)
    return np.frombuffer(memory, method.array_dtype)


def _encoded(work: Work, staged: Tensor, method: _Method) -> MPI.memory:
    """What MPI should read for a tensor."""
    if method.substitute is None or not staged.numel():
        return memory_of(staged)
    encoded = method.substitute.encode(_elements(staged, method))
    work.staging.hold(encoded)
    return MPI.memory.frombuffer(encoded.view(np.uint8))


def _decoded(work: Work, staged: Tensor, method: _Method, in_place: bool) -> MPI.memory:
    """Where MPI should write for a tensor."""
    substitute, ranks = method.substitute, work.channel.size
    if substitute is None or not staged.numel():
        return memory_of(staged)
    results = _elements(staged, method)
    reduced = substitute.encode(results) if in_place else substitute.room_for(results)
    work.staging.on_arrival(functools.partial(substitute.decode, reduced, results, ranks))
    return MPI.memory.frombuffer(reduced.view(np.uint8))


def _pieces(memory: MPI.memory, datatype: MPI.Datatype) -> list[Any]:
    if len(memory) <= MOST_ELEMENTS:
        return [(memory, datatype)]
    return [(memory[start:start + PIECE], datatype) for start in range(0, len(memory), PIECE)]


def all_reduce(work: Work, tensors: Sequence[Tensor], op: ReduceOp) -> None:
    for tensor in tensors:
        method = _method(int(op.op), tensor.dtype)
        memory = _decoded(work, _in_place(work, tensor, op, method), method, in_place=True)
        for piece in _pieces(memory, method.datatype):
            work.add_collective(work.channel.comm.Iallreduce(MPI.IN_PLACE, piece, method.op))


def start_short_all_reduce(comm: MPI.Comm, tensor: Tensor, op: ReduceOp) -> MPI.Request | None:
    """The call that all_reduce would make, without a Work. None if it needs one."""
    if not needs_no_staging(tensor) or len(memory := memory_of(tensor)) > _SHORT_BYTES:
        return None
    dtype = tensor.dtype
    method = _method(int(op.op), dtype)
    if method.scales or method.dtype is not dtype or method.substitute is not None:
        return None
    increment_version(tensor)
    return comm.Iallreduce(MPI.IN_PLACE, (memory, method.datatype), method.op)


def reduce(work: Work, tensor: Tensor, op: ReduceOp, root: int) -> None:
    method = _method(int(op.op), tensor.dtype)
    is_root = work.channel.rank == root
    if is_root:
        memory = _decoded(work, _in_place(work, tensor, op, method), method, in_place=True)
    else:
        memory = _encoded(work, _source(work, tensor, op, method), method)
    for piece in _pieces(memory, method.datatype):
        send, receive = (MPI.IN_PLACE, piece) if is_root else (piece, None)
        work.add_collective(work.channel.comm.Ireduce(send, receive, method.op, root))


def _scatter_buffers(work: Work, output: Tensor, whole: Tensor, count: int,
                     op: ReduceOp) -> tuple[Any, Any, MPI.Op]:
    if output.dtype is not whole.dtype or output.numel() != count:
        raise ValueError(f"mpix: {work.call} needs an output of {count} {whole.dtype}, "
                         f"not {output.numel()} {output.dtype}")
    method = _method(int(op.op), whole.dtype)
    target = _decoded(work, work.staging.target(output, method.dtype), method, in_place=False)
    source = _encoded(work, _source(work, whole, op, method), method)
    return (source, method.datatype), (target, method.datatype), method.op


def reduce_scatter_single(work: Work, outputs: Sequence[Tensor], inputs: Sequence[Tensor],
                          op: ReduceOp) -> None:
    for output, whole in zip(outputs, inputs):
        count, rest = divmod(whole.numel(), work.channel.size)
        if rest:
            raise ValueError(f"mpix: {work.call} cannot split {whole.numel()} elements among "
                             f"{work.channel.size} ranks")
        buffers = _scatter_buffers(work, output, whole, count, op)
        work.add_collective(work.channel.comm.Ireduce_scatter_block(*buffers))


def reduce_scatter(work: Work, output: Tensor, parts: Sequence[Tensor], op: ReduceOp) -> None:
    work.check_one_for_each_rank(parts)
    counts = [part.numel() for part in parts]
    whole = torch.cat([work.staging.source(part).data.view(-1) for part in parts])
    send, receive, mpi_op = _scatter_buffers(work, output, whole, counts[work.channel.rank], op)
    substitute = _method(int(op.op), whole.dtype).substitute
    if substitute is not None:
        counts = [substitute.width * count for count in counts]
    work.add_collective(work.channel.comm.Ireduce_scatter(send, receive, counts, mpi_op))
