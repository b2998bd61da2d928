"""Arrays in memory that a node's ranks share."""
from __future__ import annotations

import ctypes
import math
import operator
import sys
import weakref
from collections.abc import Callable, Sequence

import numpy as np
from mpi4py import MPI
from numpy.typing import DTypeLike

from ._library import Array, by_reference, call_fortran, library, pointer

_frees: dict[int, Callable[[], object]] = {}


class _Memory:
    """What every array in an allocation refers to, at the end of its chain of bases."""

    def __init__(self, address: int, size: int) -> None:
        self.__array_interface__ = {"version": 3, "data": (address, False), "shape": (size,),
                                    "typestr": "|u1"}


def _free(address: int) -> None:
    del _frees[address]
    library.MPIX_Free_shared(pointer(address))


def MPIX_Alloc_shared(size: int, comm: MPI.Intracomm) -> Array:
    """Collective. An array of bytes that the node's other ranks can reach.

    The memory goes with the last array, view or tensor that uses it, on each rank by itself.
    """
    size = operator.index(size)
    if abs(size) > sys.maxsize:
        raise OverflowError(f"{size} bytes are beyond any memory")
    base = pointer()
    call_fortran("mpix_alloc_shared_f", ctypes.byref(ctypes.c_ssize_t(size)),
                 *by_reference(comm.py2f()), ctypes.byref(base))
    address = base.value or 0
    owner = _Memory(address, size)
    free = _frees[address] = weakref.finalize(owner, _free, address)
    free.atexit = False  # other exit handlers may still use the array
    return np.asarray(owner)


def MPIX_Free_shared(array: Array) -> None:
    """Free an allocation now, as in C. No array may use it afterwards."""
    free = _frees.get(array.ctypes.data)
    if free is None:
        raise MPI.Exception(MPI.ERR_BASE)
    free()


def empty(shape: int | Sequence[int], dtype: DTypeLike, comm: MPI.Intracomm) -> Array:
    """Collective. As numpy.empty, in shared memory that lasts as long as anything uses it."""
    dtype = np.dtype(dtype)
    if dtype.hasobject:
        raise TypeError("shared memory cannot hold Python objects")
    extents = np.broadcast_shapes(shape)
    return MPIX_Alloc_shared(math.prod(extents) * dtype.itemsize, comm).view(dtype).reshape(extents)
