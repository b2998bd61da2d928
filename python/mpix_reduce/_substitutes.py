"""Our ops without the components: numpy encodes the elements for an op that any MPI gets right.

This is the only place that knows whether the components serve the job.
"""
from __future__ import annotations

import functools
from typing import Any

import numpy as np
from mpi4py import MPI

from ._library import (MPIX_AVG, MPIX_BFLOAT16, MPIX_EXACT, MPIX_FLOAT16, MPIX_MAX, MPIX_MIN,
                       MPIX_SUM_EXACT, MPIX_SUM_WIDE, Array, fail)


@functools.cache
def has_components() -> bool:
    """They refuse an average of bytes. MPI alone takes it on one rank, as any user's op."""
    alone = MPI.COMM_SELF.Dup()
    alone.Set_errhandler(MPI.ERRORS_RETURN)
    try:
        alone.Allreduce(MPI.IN_PLACE, (bytearray(1), MPI.BYTE), MPIX_AVG)
    except MPI.Exception as error:
        return error.Get_error_class() == MPI.ERR_OP
    finally:
        alone.Free()
    return False


class Substitute:
    """All arrays are flat and contiguous. Those of 16-bit floats hold their bits."""

    op = MPI.SUM
    width = 1  # numbers that travel for each element

    def __init__(self, travels: Any) -> None:
        self.dtype = np.dtype(travels)

    def encode(self, elements: Array) -> Array:
        """May return the elements themselves."""
        return elements.astype(self.dtype, copy=False)

    def room_for(self, results: Array) -> Array:
        if self.width == 1 and self.dtype == results.dtype:
            return results
        return np.empty(self.width * results.size, self.dtype)

    def decode(self, reduced: Array, results: Array, ranks: int) -> None:
        """May spoil `reduced`."""
        results[:] = reduced


def _interleaved(*columns: Array) -> Array:
    return np.ravel(np.column_stack(columns))


def _divide(sums: Array, ranks: int) -> None:
    """Each part of a complex number by itself."""
    parts = sums.view(sums.real.dtype)
    with np.errstate(all="ignore"):
        parts /= parts.dtype.type(ranks)


class _FloatAverage(Substitute):
    def decode(self, reduced: Array, results: Array, ranks: int) -> None:
        _divide(reduced, ranks)
        if reduced is not results:
            results[:] = reduced


class _IntegerAverage(Substitute):
    """The halves of 64 bits are summed apart, so nothing overflows."""

    width = 2

    def encode(self, elements: Array) -> Array:
        long = elements.astype(np.uint64 if elements.dtype.kind == "u" else np.int64)
        high = (long >> long.dtype.type(32)).view(np.int64)
        return _interleaved(high, long.view(np.int64) & 0xffffffff)

    def decode(self, reduced: Array, results: Array, ranks: int) -> None:
        high, carried = np.divmod(reduced[0::2], ranks)
        low, remainder = np.divmod((carried << 32) + reduced[1::2], ranks)
        floored = (high << 32) + low
        if results.dtype.kind == "i":
            floored += (floored < 0) & (remainder != 0)
        results[:] = floored


class _HalfSum(Substitute):
    def __init__(self, is_average: bool) -> None:
        super().__init__(np.float32)
        self._is_average = is_average

    def encode(self, elements: Array) -> Array:
        return elements.view(np.float16).astype(np.float32)

    def decode(self, reduced: Array, results: Array, ranks: int) -> None:
        if self._is_average:
            _divide(reduced, ranks)
        self._narrow(reduced, results)

    def _narrow(self, floats: Array, results: Array) -> None:
        with np.errstate(all="ignore"):
            results.view(np.float16)[:] = floats


class _BfloatSum(_HalfSum):
    def encode(self, elements: Array) -> Array:
        bits: Array = np.left_shift(elements.view(np.uint16), 16, dtype=np.uint32)
        return bits.view(np.float32)

    def _narrow(self, floats: Array, results: Array) -> None:
        """To nearest even. A NaN that comes of bfloat16s has no low bits, and so stays one."""
        bits: Array = floats.view(np.uint32)
        bits += (bits >> 16 & 1) + 0x7fff
        bits >>= 16
        results.view(np.uint16)[:] = bits


class _UnsignedExtreme(Substitute):
    """Some MPIs compare unsigned integers as signed ones."""

    def __init__(self, op: MPI.Op, itemsize: int) -> None:
        super().__init__(f"i{itemsize}")
        self.op = op
        self._limits = np.iinfo(self.dtype)

    def _reorder(self, bits: Array) -> Array:
        """Its own inverse."""
        reordered: Array = bits ^ self.dtype.type(self._limits.min)
        return reordered

    def encode(self, elements: Array) -> Array:
        return self._reorder(elements.view(self.dtype))

    def decode(self, reduced: Array, results: Array, ranks: int) -> None:
        results.view(self.dtype)[:] = self._reorder(reduced)


class _FloatExtreme(_UnsignedExtreme):
    """Floats become integers of the same order, with -0 below +0, and a NaN as the winner."""

    def __init__(self, op: MPI.Op, itemsize: int, infinity_bits: int) -> None:
        super().__init__(op, itemsize)
        self._infinity_bits = infinity_bits

    def _reorder(self, bits: Array) -> Array:
        reordered: Array = bits ^ (bits >> self._limits.bits - 1 & self._limits.max)
        return reordered

    def encode(self, elements: Array) -> Array:
        ordered = super().encode(elements)
        is_nan = elements.view(self.dtype) & self._limits.max > self._infinity_bits
        ordered[is_nan] = self._limits.max if self.op == MPI.MAX else self._limits.min
        return ordered


class _LongDoubleExtreme(Substitute):
    """No integer is as long, so whether a number is a NaN or +0 travels beside it."""

    op = MPI.MAX
    width = 3

    def __init__(self, op: MPI.Op) -> None:
        super().__init__(np.longdouble)
        self._sign = 1 if op == MPI.MAX else -1

    def encode(self, elements: Array) -> Array:
        x = self._sign * elements
        is_nan = np.isnan(x)
        return _interleaved(np.where(is_nan, 0, x), is_nan, ~np.signbit(x))

    def decode(self, reduced: Array, results: Array, ranks: int) -> None:
        greatest, has_nan, has_positive = reduced.reshape(-1, 3).T
        signed = np.copysign(greatest, has_positive - 0.5)
        results[:] = np.where(has_nan, np.nan, self._sign * signed)


def _for_halves(op: MPI.Op, is_bfloat: bool) -> Substitute | None:
    if op in (MPIX_SUM_WIDE, MPIX_AVG):
        return (_BfloatSum if is_bfloat else _HalfSum)(op == MPIX_AVG)
    if op in (MPIX_MAX, MPIX_MIN):
        return _FloatExtreme(MPI.MAX if op == MPIX_MAX else MPI.MIN, 2,
                             0x7f80 if is_bfloat else 0x7c00)
    return None


def _for_floats(op: MPI.Op, dtype: np.dtype[Any]) -> Substitute | None:
    if op == MPIX_AVG:
        return _FloatAverage(dtype)
    if op not in (MPI.MAX, MPI.MIN) or dtype.kind == "c":
        return None
    if dtype.itemsize > 8:
        return _LongDoubleExtreme(op)
    infinity_bits = int(np.array(np.inf, dtype).view(f"i{dtype.itemsize}"))
    return _FloatExtreme(op, dtype.itemsize, infinity_bits)


def _for_integers(op: MPI.Op, dtype: np.dtype[Any]) -> Substitute | None:
    if op == MPIX_AVG:
        return _IntegerAverage(np.int64)
    if op == MPI.SUM and dtype.itemsize < 4:
        return Substitute(np.uint32)  # Open MPI's short sums saturate, where they should wrap
    if op in (MPI.MAX, MPI.MIN) and dtype.kind == "u":
        return _UnsignedExtreme(op, dtype.itemsize)
    return None


def substitute_for(op: MPI.Op, datatype: MPI.Datatype, dtype: np.dtype[Any]) -> Substitute | None:
    """None where the call goes to MPI as it is."""
    if has_components() or (datatype is MPIX_EXACT and op == MPIX_SUM_EXACT):
        return None
    substitute = None
    if datatype is MPIX_FLOAT16 or datatype is MPIX_BFLOAT16:
        substitute = _for_halves(op, datatype is MPIX_BFLOAT16)
    elif dtype.kind in "fc":
        substitute = _for_floats(op, dtype)
    elif dtype.kind in "iu" and datatype is not MPIX_EXACT:
        substitute = _for_integers(op, dtype)
    if substitute is None and op in (MPIX_AVG, MPIX_SUM_WIDE, MPIX_MAX, MPIX_MIN, MPIX_SUM_EXACT):
        fail(MPI.ERR_OP, f"the op is not defined on {datatype.name}")
    return substitute
