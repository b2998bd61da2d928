"""Exact sums and dot products."""
from __future__ import annotations

import ctypes
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import ArrayLike, DTypeLike

from ._library import MPIX_EXACT, Array, check, library, pointer
from ._tensors import is_tensor

_EXACT_TYPES = {np.dtype(dtype): datatype.py2f() for dtype, datatype in [
    (np.float32, MPI.FLOAT), (np.float64, MPI.DOUBLE),
    (np.complex64, MPI.C_FLOAT_COMPLEX), (np.complex128, MPI.C_DOUBLE_COMPLEX)]}


def _exact_type(dtype: np.dtype[Any], complex_allowed: bool) -> int:
    if dtype not in _EXACT_TYPES or (dtype.kind == "c" and not complex_allowed):
        raise TypeError(f"this exact sum takes float32 or float64, not {dtype}")
    return _EXACT_TYPES[dtype]


def _as_array(x: Any) -> Array:
    if isinstance(x, np.ma.MaskedArray):
        raise TypeError("a masked array's mask would be ignored; pass x.data and where=~x.mask")
    return np.asarray(x.detach().numpy() if is_tensor(x) else x)


class _Terms:
    """Arrays that are broadcast together, as the library takes them. It copies none."""

    def __init__(self, x: Any, y: Any, where: Any, axis: int | Sequence[int] | None,
                 complex_allowed: bool = False) -> None:
        x = _as_array(x)
        y, where = (None if a is None else _as_array(a) for a in (y, where))
        self.dtype = x.dtype
        datatype = _exact_type(x.dtype, complex_allowed)
        if y is not None and y.dtype != x.dtype:
            raise TypeError(f"x is {x.dtype} but y is {y.dtype}")
        if where is not None and where.dtype != bool:
            raise TypeError(f"where must be boolean, not {where.dtype}")
        shape = x.shape if y is None or y.shape == x.shape else np.broadcast(x, y).shape
        self.arrays = [a if a is None or a.shape == shape else np.broadcast_to(a, shape)
                       for a in (x, y, where)]
        summed = _summed_axes(axis, len(shape))
        fields = [i for i in range(len(shape)) if i not in summed]
        self.result_shape = [shape[i] for i in fields]
        axes = [1, 0, 0, 0]  # so that even a scalar has an axis to sum over
        for i in summed + fields[::-1]:
            axes += [shape[i], *(0 if a is None else a.strides[i] for a in self.arrays)]
        self.arguments = [*(pointer(None if a is None else a.ctypes.data) for a in self.arrays),
                          (ctypes.c_ssize_t * len(axes))(*axes), 1 + len(summed), len(fields),
                          datatype]

    def reduce(self, comm: MPI.Comm) -> Any:
        results = np.empty(self.result_shape, self.dtype)
        check(library.mpix_exact_reduce_py(*self.arguments, pointer(results.ctypes.data),
                                           results.itemsize, comm.py2f()))
        return results[()]

    def add_to(self, words: Array) -> None:
        check(library.mpix_exact_add_py(*self.arguments, pointer(words.ctypes.data)))


def _summed_axes(axis: int | Sequence[int] | None, rank: int) -> list[int]:
    if axis is None:
        return list(range(rank))
    named = list(axis) if isinstance(axis, Sequence) else [axis]
    summed = {operator.index(i) % rank for i in named if -rank <= i < rank}
    if len(summed) != len(named):
        raise ValueError(f"axis={axis} does not name distinct axes of {rank} dimensions")
    return sorted(summed)


def MPIX_Sum_exact(comm: MPI.Comm, x: ArrayLike, *, axis: int | Sequence[int] | None = None,
                   where: ArrayLike | None = None) -> Any:
    """Collective. As numpy.sum over all ranks' arrays, rounded once.

    The axes that are not summed over must be as long on every rank.
    """
    return _Terms(x, None, where, axis, complex_allowed=True).reduce(comm)


def MPIX_Dot_exact(comm: MPI.Comm, x: ArrayLike, y: ArrayLike, *,
                   axis: int | Sequence[int] | None = None, where: ArrayLike | None = None) -> Any:
    """Collective. As MPIX_Sum_exact of x * y, with exact products."""
    return _Terms(x, _as_array(y), where, axis).reduce(comm)


class MPIX_Exact:
    """An exact sum in the making. Pass it to allreduce, or through buffer to any reduction."""

    def __init__(self) -> None:
        self._words = np.zeros(MPIX_EXACT.size // 8, np.int64)

    @property
    def words(self) -> Array:
        """The memory of C's MPIX_Exact."""
        return self._words

    def add(self, x: ArrayLike, *, where: ArrayLike | None = None) -> None:
        _Terms(x, None, where, None).add_to(self._words)

    def add_dot(self, x: ArrayLike, y: ArrayLike, *, where: ArrayLike | None = None) -> None:
        _Terms(x, _as_array(y), where, None).add_to(self._words)

    def round(self, dtype: DTypeLike = np.float64) -> Any:
        result = np.empty((), dtype)
        check(library.mpix_exact_round_py(pointer(self._words.ctypes.data),
                                          pointer(result.ctypes.data),
                                          _exact_type(result.dtype, complex_allowed=False)))
        return result[()]
