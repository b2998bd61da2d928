"""Tells torch's profiler and CommDebugMode of our calls.

Both listen to the dispatcher, which a process group in Python does not pass through.
"""
from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

# The dispatcher's name of each of our calls.
_OPERATORS = {
    "all_reduce": "allreduce_",
    "all_reduce_coalesced": "allreduce_coalesced_",
    "reduce": "reduce_",
    "reduce_scatter": "reduce_scatter_",
    "reduce_scatter_single": "_reduce_scatter_base_",
    "reduce_scatter_single_coalesced": "reduce_scatter_tensor_coalesced_",
    "broadcast": "broadcast_",
    "all_gather": "allgather_",
    "all_gather_coalesced": "allgather_coalesced_",
    "all_gather_single": "_allgather_base_",
    "all_gather_single_coalesced": "allgather_into_tensor_coalesced_",
    "gather": "gather_",
    "gather_single": "gather_",
    "scatter": "scatter_",
    "all_to_all": "alltoall_",
    "all_to_all_single": "alltoall_base_"}

is_profiling = torch.autograd._profiler_enabled


def are_there_any() -> bool:
    return bool(is_profiling() or torch._C._len_torch_dispatch_stack())


class _Announcement:
    """To CommDebugMode it is that operator, but it does nothing."""

    def __init__(self, operator: str) -> None:
        self._overloadpacket = getattr(torch.ops.c10d, operator)

    def __call__(self) -> None:
        pass

    def __repr__(self) -> str:
        return str(self._overloadpacket)


@contextlib.contextmanager
def observed(call: str) -> Iterator[None]:
    modes: list[Any] = _get_current_dispatch_mode_stack()
    for mode in modes:
        if call in _OPERATORS and hasattr(mode, "comm_counts"):
            mode.__torch_dispatch__(_Announcement(_OPERATORS[call]), ())
    with torch.profiler.record_function(f"mpix:{call}"):
        yield
