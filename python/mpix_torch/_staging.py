"""Tensors as MPI's buffers. Elements travel in C's order, whatever each rank's strides."""
from __future__ import annotations

import functools
from collections.abc import Callable

import torch
from mpi4py import MPI
from torch import Tensor
from torch.autograd.graph import increment_version

# MPI's counts are ints.
MOST_ELEMENTS = 2**31 - 1
PIECE = 2**30


def _checked(tensor: Tensor) -> Tensor:
    if type(tensor) is not Tensor:
        from torch.distributed._functional_collectives import AsyncCollectiveTensor
        if isinstance(tensor, AsyncCollectiveTensor):
            tensor = tensor.wait()
    if not tensor.is_cpu:
        raise TypeError(f"mpix takes tensors on the CPU, not on {tensor.device}. "
                        "Use .cpu(), or a group with that device's own back end.")
    if tensor.layout is not torch.strided or tensor.is_nested:
        raise TypeError("mpix takes dense tensors, and COO ones in all_reduce, but not this "
                        f"sparse, nested or blocked one ({tensor.layout}). Use .to_dense().")
    if not tensor.data_ptr() and tensor.numel():
        raise TypeError(f"mpix cannot take a {type(tensor).__name__} without memory of its own. "
                        "For a DTensor, pass .to_local().")
    return tensor


def _is_plain(tensor: Tensor, dtype: torch.dtype | None) -> bool:
    return (tensor.is_contiguous() and (dtype is None or dtype is tensor.dtype)
            and not tensor.is_conj() and not tensor.is_neg())


def needs_no_staging(tensor: Tensor) -> bool:
    return (type(tensor) is Tensor and tensor.is_cpu and tensor.layout is torch.strided
            and not tensor.is_nested and _is_plain(tensor, None) and tensor.data_ptr() != 0)


def _copy(tensor: Tensor, dtype: torch.dtype | None) -> Tensor:
    return torch.empty(tensor.shape, dtype=dtype or tensor.dtype, device="cpu").copy_(tensor.data)


def _copy_back(copy: Tensor, tensor: Tensor) -> None:
    with torch.inference_mode():  # which may write to any tensor, from any thread
        tensor.data.copy_(copy)


class Staging:
    """Keeps one call's tensors alive, with copies of those that MPI cannot use as they are.

    Ask for the targets first, so that a source that overlaps one is copied.
    """

    def __init__(self) -> None:
        self._held: list[object] = []
        self._written: list[Tensor] = []
        self._deliveries: list[Callable[[], object]] = []

    def target(self, tensor: Tensor, dtype: torch.dtype | None = None,
               read: bool = False) -> Tensor:
        """Where MPI should write for this tensor. With `read`, that starts with its values."""
        tensor = _checked(tensor)
        increment_version(tensor)
        if _is_plain(tensor, dtype):
            self._written.append(tensor)
            return tensor
        copy = (_copy(tensor, dtype) if read
                else torch.empty(tensor.shape, dtype=dtype or tensor.dtype, device="cpu"))
        self.on_arrival(functools.partial(_copy_back, copy, tensor))
        return copy

    def source(self, tensor: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        """Where MPI should read this tensor."""
        tensor = _checked(tensor)
        if not _is_plain(tensor, dtype) or self._is_written(tensor):
            tensor = _copy(tensor, dtype)
        self._held.append(tensor)
        return tensor

    def _is_written(self, tensor: Tensor) -> bool:
        start = tensor.data_ptr()
        return any(-tensor.nbytes < start - other.data_ptr() < other.nbytes
                   for other in self._written)

    def hold(self, buffer: object) -> None:
        self._held.append(buffer)

    def on_arrival(self, delivery: Callable[[], object]) -> None:
        """The last that was asked for comes first, since it is the nearest to MPI's buffer."""
        self._deliveries.append(delivery)

    def deliver(self) -> None:
        for delivery in reversed(self._deliveries):
            delivery()


def is_part(part: Tensor, whole: Tensor, index: int) -> bool:
    """Whether it is the very memory of that one of a staged tensor's equal parts."""
    part = _checked(part)
    return _is_plain(part, None) and part.data_ptr() == whole.data_ptr() + index * part.nbytes


def memory_of(tensor: Tensor) -> MPI.memory:
    return MPI.memory.fromaddress(tensor.data_ptr(), tensor.nbytes)


@functools.cache
def _long_type(nbytes: int) -> MPI.Datatype:
    pieces, rest = divmod(nbytes, PIECE)
    piece = MPI.BYTE.Create_contiguous(PIECE)
    whole = MPI.Datatype.Create_struct([pieces, rest], [0, nbytes - rest], [piece, MPI.BYTE])
    piece.Free()
    return whole.Commit()


def as_bytes(memory: MPI.memory, blocks: int = 1) -> tuple[MPI.memory, int, MPI.Datatype]:
    """A message of any length, or so many equal blocks of one."""
    nbytes = len(memory) // blocks
    if nbytes <= MOST_ELEMENTS:
        return memory, nbytes, MPI.BYTE
    return memory, 1, _long_type(nbytes)
