"""all_reduce of a sparse tensor, as a dense one of the entries that any rank has."""
from __future__ import annotations

import torch
from torch import Tensor
from torch.distributed import ReduceOp

from . import _reductions, _transfers
from ._work import Work


def _gather_indices(work: Work, indices: Tensor) -> list[Tensor]:
    """Waits for the other ranks, since the rest of the call has no length before."""
    counts = torch.empty(work.channel.size, dtype=torch.int64, device="cpu")
    counting = work.another()
    _transfers.all_gather_single(counting, [counts], [counts.new_tensor([indices.shape[1]])])
    counting.run()
    gathered = [indices.new_empty(len(indices), count) for count in counts.tolist()]
    gathering = work.another()
    _transfers.all_gather(gathering, [gathered], [indices])
    gathering.run()
    return gathered


def _union(indices: Tensor, shape: torch.Size) -> tuple[Tensor, Tensor]:
    """The distinct columns in order, and the place of each column among them."""
    positions = indices.new_zeros(indices.shape[1])
    for row, extent in zip(indices, shape):
        positions = positions * extent + row
    distinct, places = positions.unique(return_inverse=True)
    union = indices.new_empty(len(indices), len(distinct))
    union[:, places] = indices
    return union, places


def all_reduce(work: Work, tensor: Tensor, op: ReduceOp) -> None:
    if not tensor.is_cpu or op.op not in (ReduceOp.SUM, ReduceOp.AVG):
        raise TypeError("mpix takes a sparse tensor on the CPU, for ReduceOp.SUM or AVG")
    mine = tensor.detach().coalesce()
    by_rank = _gather_indices(work, mine.indices())
    union, places = _union(torch.cat(by_rank, 1), tensor.shape)
    values = mine.values().new_zeros(union.shape[1], *mine.values().shape[1:])
    values[places.split([part.shape[1] for part in by_rank])[work.channel.rank]] = mine.values()

    def deliver() -> None:
        with torch.inference_mode(tensor.is_inference()), torch.no_grad():
            tensor.copy_(torch.sparse_coo_tensor(union, values, tensor.shape, is_coalesced=True,
                                                 check_invariants=False))

    work.staging.on_arrival(deliver)
    _reductions.all_reduce(work, [values], op)
