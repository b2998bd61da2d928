"""The calls that only move data. They go to plain MPI, as bytes.

The tensors of a list lie anywhere and may differ in size, so each is a message of its own.
"""
from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from mpi4py import MPI
from torch import Tensor

from ._staging import as_bytes, is_part, memory_of
from ._work import Work

# The tag of the messages that make up a collective. The program's own tags are moved above it.
_OWN_TAG = 0


def _exchange(work: Work, receives: Sequence[tuple[int, MPI.memory]],
              sends: Sequence[tuple[int, MPI.memory]]) -> None:
    for peer, memory in receives:
        work.add_receive(memory, peer, _OWN_TAG, len(memory))
    for peer, memory in sends:
        work.add_send(memory, peer, _OWN_TAG)


def _target(work: Work, tensor: Tensor) -> MPI.memory:
    return memory_of(work.staging.target(tensor))


def _source(work: Work, tensor: Tensor) -> MPI.memory:
    return memory_of(work.staging.source(tensor))


def _targets(work: Work, tensors: Sequence[Tensor]) -> list[tuple[int, MPI.memory]]:
    work.check_one_for_each_rank(tensors)
    return [(peer, _target(work, tensor)) for peer, tensor in enumerate(tensors)]


def _sources(work: Work, tensors: Sequence[Tensor]) -> list[tuple[int, MPI.memory]]:
    work.check_one_for_each_rank(tensors)
    return [(peer, _source(work, tensor)) for peer, tensor in enumerate(tensors)]


def _split(work: Work, memory: MPI.memory, tensor: Tensor,
           rows: Sequence[int]) -> list[tuple[int, MPI.memory]]:
    """A part for each rank, of so many rows, or else of equally many."""
    ranks, length = work.channel.size, len(tensor) if tensor.dim() else 1
    rows = rows or [length // ranks] * ranks
    work.check_one_for_each_rank(rows)
    if sum(rows) != length or min(rows) < 0:
        raise ValueError(f"mpix: {work.call} cannot split {length} rows into {list(rows)}")
    ends = [len(memory) // max(length, 1) * end for end in itertools.accumulate(rows, initial=0)]
    return [(peer, memory[ends[peer]:ends[peer + 1]]) for peer in range(ranks)]


def _check_gathers(work: Work, whole: Tensor, part: Tensor) -> None:
    count = work.channel.size * part.numel()
    if whole.dtype is not part.dtype or whole.numel() != count:
        raise ValueError(f"mpix: {work.call} needs an output of {count} {part.dtype}, "
                         f"not {whole.numel()} {whole.dtype}")


def broadcast(work: Work, tensor: Tensor, root: int) -> None:
    memory = (_source if work.channel.rank == root else _target)(work, tensor)
    work.add_collective(work.channel.comm.Ibcast(as_bytes(memory), root))


def all_gather(work: Work, outputs: Sequence[Sequence[Tensor]], inputs: Sequence[Tensor]) -> None:
    for parts, mine in zip(outputs, inputs):
        receives = _targets(work, parts)
        memory = _source(work, mine)
        _exchange(work, receives, [(peer, memory) for peer in range(work.channel.size)])


def all_gather_single(work: Work, outputs: Sequence[Tensor], inputs: Sequence[Tensor]) -> None:
    channel = work.channel
    for whole, mine in zip(outputs, inputs):
        _check_gathers(work, whole, mine)
        target = work.staging.target(whole)
        # FSDP's input is its own part of its output.
        in_place = is_part(mine, target, channel.rank)
        send = MPI.IN_PLACE if in_place else as_bytes(_source(work, mine))
        work.add_collective(
            channel.comm.Iallgather(send, as_bytes(memory_of(target), channel.size)))


def gather(work: Work, outputs: Sequence[Tensor], mine: Tensor, root: int) -> None:
    receives = _targets(work, outputs) if work.channel.rank == root else []
    _exchange(work, receives, [(root, _source(work, mine))])


def gather_single(work: Work, whole: Tensor, mine: Tensor, root: int) -> None:
    receives = []
    if work.channel.rank == root:
        _check_gathers(work, whole, mine)
        memory, size = _target(work, whole), mine.nbytes
        receives = [(peer, memory[peer * size:(peer + 1) * size])
                    for peer in range(work.channel.size)]
    _exchange(work, receives, [(root, _source(work, mine))])


def scatter(work: Work, output: Tensor, inputs: Sequence[Tensor], root: int) -> None:
    receives = [(root, _target(work, output))]
    _exchange(work, receives, _sources(work, inputs) if work.channel.rank == root else [])


def all_to_all(work: Work, outputs: Sequence[Tensor], inputs: Sequence[Tensor]) -> None:
    _exchange(work, _targets(work, outputs), _sources(work, inputs))


def all_to_all_single(work: Work, output: Tensor, source: Tensor, output_rows: Sequence[int],
                      source_rows: Sequence[int]) -> None:
    _exchange(work, _split(work, _target(work, output), output, output_rows),
              _split(work, _source(work, source), source, source_rows))


def _program_tag(tag: int) -> int:
    highest = int(MPI.COMM_WORLD.Get_attr(MPI.TAG_UB) or 0) - _OWN_TAG - 1
    if not 0 <= tag <= highest:
        raise ValueError(f"mpix: a tag must be from 0 to {highest}, not {tag}")
    return _OWN_TAG + 1 + tag


def send(work: Work, tensor: Tensor, peer: int, tag: int) -> None:
    work.add_send(_source(work, tensor), peer, _program_tag(tag))


def receive(work: Work, tensor: Tensor, peer: int, tag: int) -> None:
    """A shorter message leaves the rest of the tensor as it was."""
    target = work.staging.target(tensor, read=True)
    work.add_receive(memory_of(target), peer, _program_tag(tag), 0)


def barrier(work: Work) -> None:
    work.add_collective(work.channel.comm.Ibarrier())


def roll_call(new_work: Callable[[], Work], ranks: Sequence[int], me: int) -> None:
    """A barrier of some of a channel's ranks. The first can name those that are missing."""
    nothing = MPI.memory.allocate(0)
    partners = [(rank, nothing) for rank in (ranks[1:] if me == ranks[0] else ranks[:1])]
    for receives in me == ranks[0], me != ranks[0]:
        work = new_work()
        _exchange(work, partners if receives else [], [] if receives else partners)
        work.run()
