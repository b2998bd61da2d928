"""The first message of an allreduce, by which all ranks learn whether they make the same call."""
from __future__ import annotations

import functools
import hashlib
from typing import NamedTuple

from mpi4py import MPI

from ._library import fail


class Signature(NamedTuple):
    """What must be the same on all ranks."""

    is_refused: bool
    shape: object
    dtype: object
    op: object
    way: object


REFUSED = Signature(True, None, None, None, None)

_DISAGREEMENTS = [
    (MPI.ERR_ARG, "another rank's arguments are bad"),
    (MPI.ERR_DIMS, "the ranks differ in the shape, or in whether they pass a number"),
    (MPI.ERR_TYPE, "the ranks differ in the dtype"),
    (MPI.ERR_OP, "the ranks differ in the op"),
    (MPI.ERR_OTHER, "the ranks differ in whether avxplus serves them, or in the thread level")]

_HASH_BYTES = 8
_HALF_BYTES = _HASH_BYTES * len(_DISAGREEMENTS)
MESSAGE_BYTES = 2 * _HALF_BYTES
TYPE, OP = MPI.UINT64_T, MPI.BOR


@functools.lru_cache(maxsize=1024)
def message_for(signature: Signature, defers: bool = False) -> bytes:
    """The parts' hashes, then their complements. Where ranks differ, the "or" has a bit in both."""
    parts = signature._replace(way=(signature.way, defers))
    hashes = b"".join(hashlib.blake2b(str(part).encode(), digest_size=_HASH_BYTES).digest()
                      for part in parts)
    return hashes + bytes(byte ^ 0xff for byte in hashes)


def merged(mine: bytes, theirs: bytes | bytearray) -> bytes:
    return mine if mine == theirs else bytes(a | b for a, b in zip(mine, theirs))


def check(message: bytes | bytearray) -> None:
    """Raises what the "or" of all ranks' messages shows."""
    for i in range(_HALF_BYTES):
        if message[i] & message[_HALF_BYTES + i]:
            fail(*_DISAGREEMENTS[i // _HASH_BYTES])


def exchange(comm: MPI.Comm, mine: bytes) -> bytes:
    """Collective. On an intercommunicator a rank hears of its own group through the other."""
    theirs = bytearray(MESSAGE_BYTES)
    for _ in range(2 if comm.Is_inter() else 1):
        comm.Allreduce((mine, TYPE), (theirs, TYPE), OP)
        mine = merged(mine, theirs)
    return mine
