"""The reductions, which the avxplus components serve."""
from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from mpi4py import MPI
from torch import Tensor
from torch.autograd.graph import increment_version
from torch.distributed import ReduceOp

from mpix_reduce import MPIX_AVG, MPIX_BFLOAT16, MPIX_FLOAT16
from mpix_reduce._reductions import op_for

from ._staging import MOST_ELEMENTS, PIECE, memory_of, needs_no_staging
from ._work import Work

_SHORT_BYTES = 64 << 10

_TYPES = {
    torch.bool: MPI.C_BOOL,
    torch.int8: MPI.INT8_T, torch.int16: MPI.INT16_T,
    torch.int32: MPI.INT32_T, torch.int64: MPI.INT64_T,
    torch.uint8: MPI.UINT8_T, torch.uint16: MPI.UINT16_T,
    torch.uint32: MPI.UINT32_T, torch.uint64: MPI.UINT64_T,
    torch.float16: MPIX_FLOAT16, torch.bfloat16: MPIX_BFLOAT16,
    torch.float32: MPI.FLOAT, torch.float64: MPI.DOUBLE,
    torch.complex64: MPI.C_FLOAT_COMPLEX, torch.complex128: MPI.C_DOUBLE_COMPLEX}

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
    dtype: torch.dtype  # that travels
    datatype: MPI.Datatype
    op: MPI.Op
    scales: bool


def _kind(dtype: torch.dtype) -> str:
    return ("bool" if dtype is torch.bool else "complex" if dtype.is_complex
            else "real" if dtype.is_floating_point else "integer")


@functools.cache
def _method(op_number: int, dtype: torch.dtype) -> _Method:
    name = ReduceOp.RedOpType(op_number).name
    travels = _WIDER.get(dtype, dtype)
    if dtype in (torch.float16, torch.bfloat16) and name in ("PRODUCT", "PREMUL_SUM"):
        travels = torch.float32
    if name not in _OPS or travels not in _TYPES or _kind(dtype) not in _OPS[name][1]:
        raise TypeError(f"mpix: ReduceOp.{name} is not defined on {dtype}")
    return _Method(travels, _TYPES[travels], op_for(_OPS[name][0], _TYPES[travels]),
                   name == "PREMUL_SUM")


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


def _pieces(tensor: Tensor, datatype: MPI.Datatype) -> list[Any]:
    memory = memory_of(tensor)
    if len(memory) <= MOST_ELEMENTS:
        return [(memory, datatype)]
    return [(memory[start:start + PIECE], datatype) for start in range(0, len(memory), PIECE)]


def all_reduce(work: Work, tensors: Sequence[Tensor], op: ReduceOp) -> None:
    for tensor in tensors:
        method = _method(int(op.op), tensor.dtype)
        for piece in _pieces(_in_place(work, tensor, op, method), method.datatype):
            work.add_collective(work.channel.comm.Iallreduce(MPI.IN_PLACE, piece, method.op))


def start_short_all_reduce(comm: MPI.Comm, tensor: Tensor, op: ReduceOp) -> MPI.Request | None:
    """The call that all_reduce would make, without a Work. None if it needs one."""
    if not needs_no_staging(tensor) or len(memory := memory_of(tensor)) > _SHORT_BYTES:
        return None
    dtype = tensor.dtype
    travels, datatype, mpi_op, scales = _method(int(op.op), dtype)
    if scales or travels is not dtype:
        return None
    increment_version(tensor)
    return comm.Iallreduce(MPI.IN_PLACE, (memory, datatype), mpi_op)


def reduce(work: Work, tensor: Tensor, op: ReduceOp, root: int) -> None:
    method = _method(int(op.op), tensor.dtype)
    is_root = work.channel.rank == root
    staged = (_in_place if is_root else _source)(work, tensor, op, method)
    for piece in _pieces(staged, method.datatype):
        send, receive = (MPI.IN_PLACE, piece) if is_root else (piece, None)
        work.add_collective(work.channel.comm.Ireduce(send, receive, method.op, root))


def _scatter_buffers(work: Work, output: Tensor, whole: Tensor, count: int,
                     op: ReduceOp) -> tuple[Any, Any, MPI.Op]:
    if output.dtype is not whole.dtype or output.numel() != count:
        raise ValueError(f"mpix: {work.call} needs an output of {count} {whole.dtype}, "
                         f"not {output.numel()} {output.dtype}")
    method = _method(int(op.op), whole.dtype)
    target = work.staging.target(output, method.dtype)
    source = _source(work, whole, op, method)
    return (memory_of(source), method.datatype), (memory_of(target), method.datatype), method.op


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
    work.add_collective(work.channel.comm.Ireduce_scatter(send, receive, counts, mpi_op))
