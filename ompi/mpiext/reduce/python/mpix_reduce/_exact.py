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


def _exact_type(dtype: np.dtype[Any]) -> int:
    if dtype not in _EXACT_TYPES:
        raise TypeError(f"exact sums take float32, float64 and their complex forms, not {dtype}")
    return _EXACT_TYPES[dtype]


def _require_real(dtype: np.dtype[Any]) -> None:
    if dtype.kind == "c":
        raise TypeError(f"an accumulator holds a real sum, not one of {dtype}")


def _as_array(x: Any) -> Array:
    if isinstance(x, np.ma.MaskedArray):
        raise TypeError("a masked array's mask would be ignored; pass x.data and where=~x.mask")
    return np.asarray(x.detach().numpy() if is_tensor(x) else x)


class _Arrays(ctypes.Structure):
    """arrays_t of bindings.c."""

    _fields_ = [*((name, pointer) for name in ("x", "y", "mask", "results", "axes")),
                *((name, ctypes.c_int) for name in ("summed_rank", "field_rank", "conjugated",
                                                    "x_type", "y_type", "result_type"))]


class _Terms:
    """Arrays that are broadcast together, as the library takes them. It copies none."""

    def __init__(self, x: Any, y: Any, where: Any, axis: int | Sequence[int] | None = None,
                 dtype: DTypeLike | None = None, conjugated: bool = False) -> None:
        x = _as_array(x)
        where = None if where is None else _as_array(where)
        types = _exact_type(x.dtype), 0 if y is None else _exact_type(y.dtype)
        natural = x.dtype if y is None else np.promote_types(x.dtype, y.dtype)
        dtype = natural if dtype is None else np.dtype(dtype)
        result_type = _exact_type(dtype)
        if dtype.kind != natural.kind:
            raise TypeError(f"a sum of {natural} cannot be given as {dtype}")
        if where is not None and where.dtype != bool:
            raise TypeError(f"where must be boolean, not {where.dtype}")
        shape = x.shape if y is None or y.shape == x.shape else np.broadcast(x, y).shape
        summed = _summed_axes(axis, len(shape))
        fields = [i for i in range(len(shape)) if i not in summed]
        self.inputs = [a if a is None or a.shape == shape else np.broadcast_to(a, shape)
                       for a in (x, y, where)]
        self.results = np.empty([shape[i] for i in fields], dtype)
        result_strides = dict(zip(fields, self.results.strides))
        axes = [1, 0, 0, 0, 0]  # so that even a scalar has an axis to sum over
        for i in summed + fields[::-1]:
            axes += [shape[i], *(0 if a is None else a.strides[i] for a in self.inputs),
                     result_strides.get(i, 0)]
        self.axes = (ctypes.c_ssize_t * len(axes))(*axes)
        self.arrays = _Arrays(*(None if a is None else a.ctypes.data for a in self.inputs),
                              self.results.ctypes.data, ctypes.addressof(self.axes),
                              1 + len(summed), len(fields), conjugated, *types, result_type)

    def reduce(self, comm: MPI.Comm) -> Any:
        check(library.mpix_reduce_arrays_py(ctypes.byref(self.arrays), comm.py2f()))
        return self.results[()]

    def add_to(self, words: Array) -> None:
        _require_real(self.results.dtype)
        check(library.mpix_add_arrays_py(ctypes.byref(self.arrays), pointer(words.ctypes.data)))


def _summed_axes(axis: int | Sequence[int] | None, rank: int) -> list[int]:
    if axis is None:
        return list(range(rank))
    named = list(axis) if isinstance(axis, Sequence) else [axis]
    summed = {operator.index(i) % rank for i in named if -rank <= i < rank}
    if len(summed) != len(named):
        raise ValueError(f"axis={axis} does not name distinct axes of {rank} dimensions")
    return sorted(summed)


def MPIX_Sum_exact(comm: MPI.Comm, x: ArrayLike, *, axis: int | Sequence[int] | None = None,
                   dtype: DTypeLike | None = None, where: ArrayLike | None = None) -> Any:
    """Collective. As numpy.sum over all ranks' arrays, rounded once, straight into dtype.

    The axes that are not summed over must be as long on every rank.
    """
    return _Terms(x, None, where, axis, dtype).reduce(comm)


def MPIX_Dot_exact(comm: MPI.Comm, x: ArrayLike, y: ArrayLike, *,
                   axis: int | Sequence[int] | None = None, dtype: DTypeLike | None = None,
                   where: ArrayLike | None = None) -> Any:
    """Collective. As MPIX_Sum_exact of x * y, with exact products."""
    return _Terms(x, _as_array(y), where, axis, dtype).reduce(comm)


def MPIX_Dotc_exact(comm: MPI.Comm, x: ArrayLike, y: ArrayLike, *,
                    axis: int | Sequence[int] | None = None, dtype: DTypeLike | None = None,
                    where: ArrayLike | None = None) -> Any:
    """Collective. As MPIX_Dot_exact, with x conjugated as in numpy.vdot."""
    return _Terms(x, _as_array(y), where, axis, dtype, conjugated=True).reduce(comm)


def MPIX_Exact_flavor() -> str:
    """The instruction set that the exact sums use in this process."""
    return str(library.MPIX_Exact_flavor().decode())


class MPIX_Exact:
    """An exact sum in the making. Pass it to allreduce, or through buffer to any reduction."""

    def __init__(self) -> None:
        self._words = np.zeros(MPIX_EXACT.size // 8, np.int64)

    @property
    def words(self) -> Array:
        """The memory of C's MPIX_Exact."""
        return self._words

    def add(self, x: ArrayLike, *, where: ArrayLike | None = None) -> None:
        _Terms(x, None, where).add_to(self._words)

    def add_dot(self, x: ArrayLike, y: ArrayLike, *, where: ArrayLike | None = None) -> None:
        _Terms(x, _as_array(y), where).add_to(self._words)

    def round(self, dtype: DTypeLike = np.float64) -> Any:
        result = np.empty((), dtype)
        _require_real(result.dtype)
        check(library.mpix_exact_round_py(pointer(self._words.ctypes.data),
                                          pointer(result.ctypes.data), _exact_type(result.dtype)))
        return result[()]
