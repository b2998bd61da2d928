"""Exact sums and dot products."""
from __future__ import annotations

from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import ArrayLike, DTypeLike

from ._library import MPIX_EXACT, Array, check, library, pointer
from ._terms import Axis, Terms, require_real, result_type


def _reduce(comm: MPI.Comm, factors: list[ArrayLike], where: ArrayLike | None, axis: Axis,
            dtype: DTypeLike | None, conjugated: bool = False) -> Any:
    try:
        terms = Terms(factors, where, axis, dtype, conjugated)
    except Exception:
        library.mpix_refuse_sum_py(comm.py2f())
        raise
    return terms.reduce(comm)


def MPIX_Sum_exact(comm: MPI.Comm, x: ArrayLike, *, axis: Axis = None,
                   dtype: DTypeLike | None = None, where: ArrayLike | None = None) -> Any:
    """Collective. As numpy.sum over all ranks' arrays, rounded once, straight into dtype.

    The axes that are not summed over must be as long on every rank.
    """
    return _reduce(comm, [x], where, axis, dtype)


def MPIX_Dot_exact(comm: MPI.Comm, x: ArrayLike, y: ArrayLike, *,
                   axis: Axis = None, dtype: DTypeLike | None = None,
                   where: ArrayLike | None = None) -> Any:
    """Collective. As MPIX_Sum_exact of x * y, with exact products."""
    return _reduce(comm, [x, y], where, axis, dtype)


def MPIX_Dotc_exact(comm: MPI.Comm, x: ArrayLike, y: ArrayLike, *,
                    axis: Axis = None, dtype: DTypeLike | None = None,
                    where: ArrayLike | None = None) -> Any:
    """Collective. As MPIX_Dot_exact, with x conjugated as in numpy.vdot."""
    return _reduce(comm, [x, y], where, axis, dtype, conjugated=True)


def MPIX_Exact_flavor() -> str:
    """The instruction set that the exact sums use in this process."""
    return str(library.MPIX_Exact_flavor().decode())


class MPIX_Exact:
    """An exact sum in the making. Pass it to allreduce, or through buffer to any reduction."""

    __array_ufunc__ = None  # so that a numpy scalar on the left leaves `+` to us

    def __init__(self) -> None:
        self._words = np.zeros(MPIX_EXACT.size // 8, np.int64)

    @property
    def words(self) -> Array:
        """The memory of C's MPIX_Exact."""
        return self._words

    def add(self, x: ArrayLike, *, where: ArrayLike | None = None) -> None:
        Terms([x], where).add_to(self._words)

    def add_dot(self, x: ArrayLike, y: ArrayLike, *, where: ArrayLike | None = None) -> None:
        Terms([x, y], where).add_to(self._words)

    def __iadd__(self, other: Any) -> MPIX_Exact:
        """Add another accumulator, or one number."""
        if isinstance(other, MPIX_Exact):
            check(library.MPIX_Exact_merge(pointer(self._words.ctypes.data),
                                           pointer(other._words.ctypes.data)))
        elif np.ndim(other) == 0:
            self.add(other)
        else:
            raise TypeError("+ takes an accumulator or a number; add() takes an array")
        return self

    def __add__(self, other: Any) -> MPIX_Exact:
        total = MPIX_Exact()
        total += self
        total += other
        return total

    __radd__ = __add__

    def round(self, dtype: DTypeLike = np.float64) -> Any:
        result = np.empty((), dtype)
        require_real(result.dtype)
        check(library.mpix_exact_round_py(pointer(self._words.ctypes.data),
                                          pointer(result.ctypes.data), result_type(result.dtype)))
        return result[()]
