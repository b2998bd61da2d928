"""The arguments of an exact sum, as the library takes them."""
from __future__ import annotations

import ctypes
import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, Optional, Union

import numpy as np
from mpi4py import MPI
from numpy.typing import DTypeLike

from ._library import Array, check, library, pointer
from ._meanings import require_plain
from ._tensors import is_tensor

Axis = Union[int, Sequence[int], None]
_Shape = tuple[int, ...]

_EXACT_TYPES = {np.dtype(dtype): datatype.py2f() for dtype, datatype in [
    (np.float32, MPI.FLOAT), (np.float64, MPI.DOUBLE),
    (np.complex64, MPI.C_FLOAT_COMPLEX), (np.complex128, MPI.C_DOUBLE_COMPLEX)]}
_DOUBLE: np.dtype[Any] = np.dtype(np.float64)
_LONGEST_RESULT: np.dtype[Any] = np.dtype(np.complex128)
_LARGEST_WHOLE_DOUBLE = 2**53


def result_type(dtype: np.dtype[Any]) -> int:
    if dtype not in _EXACT_TYPES:
        raise TypeError(f"an exact sum gives float32, float64 or their complex forms, not {dtype}")
    return _EXACT_TYPES[dtype]


def require_real(dtype: np.dtype[Any]) -> None:
    if dtype.kind == "c":
        raise TypeError(f"an accumulator holds a real sum, not one of {dtype}")


def _tensor_elements(tensor: Any) -> Any:
    tensor = tensor.detach().resolve_conj().resolve_neg()
    numpy_lacks_type = tensor.is_floating_point() and tensor.element_size() < 4
    return (tensor.double() if numpy_lacks_type else tensor).numpy()


def _unmask(x: Any, labels_matter: bool) -> tuple[Array, Optional[Array]]:
    """The elements, and which of them count, unless all do."""
    if type(x) is np.ndarray:
        return x, None
    if not isinstance(x, np.ndarray):
        require_plain(x, labels_matter)
        # A file's variable may turn out masked.
        x = _tensor_elements(x) if is_tensor(x) else np.asanyarray(x)
    if isinstance(x, np.ma.MaskedArray):
        require_plain(x.data)
        return np.asarray(x.data), np.asarray(~x.mask) if x.mask.any() else None
    require_plain(x)
    return np.asarray(x), None


def _is_short_float(dtype: np.dtype[Any]) -> bool:
    return dtype.name in ("float16", "bfloat16") or dtype.name.startswith("float8_")


def _holding(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The library's narrowest type for such terms."""
    if dtype in _EXACT_TYPES:
        return dtype
    if dtype.kind in "biu" or _is_short_float(dtype):
        return np.dtype(np.float32) if dtype.itemsize <= 2 else _DOUBLE
    if dtype.kind in "fc" and dtype.newbyteorder("=") in _EXACT_TYPES:
        return dtype.newbyteorder("=")
    raise TypeError("exact sums take integers, and floats of up to 64 bits, real or complex, "
                    f"not {dtype}")


@functools.lru_cache
def _natural_result(x: np.dtype[Any], y: np.dtype[Any]) -> np.dtype[Any]:
    """Where no factor is of a type that a result can have, it is float64."""
    common = np.promote_types(_holding(x), _holding(y))
    return common if max(x.itemsize, y.itemsize) >= 4 else _DOUBLE


def _as_floats(factor: Array) -> tuple[Array, int]:
    """The same numbers in a type of the library's.

    An integer that no double holds becomes two, and the second lies the returned bytes further on.
    """
    if factor.dtype in _EXACT_TYPES:
        return factor, 0
    if (factor.dtype.kind in "iu" and factor.itemsize == 8 and factor.size > 0
            and max(int(factor.max()), -int(factor.min())) > _LARGEST_WHOLE_DOUBLE):
        low = factor & factor.dtype.type(0xffffffff)
        parts = np.array([factor - low, low], _DOUBLE)
        return parts[0, ...], parts.strides[0]
    return factor.astype(_holding(factor.dtype)), 0


def _summed_axes(axis: Axis, rank: int) -> list[int]:
    if axis is None:
        return list(range(rank))
    named = list(axis) if isinstance(axis, Sequence) else [axis]
    summed = {operator.index(i) % rank for i in named if -rank <= i < rank}
    if len(summed) != len(named):
        raise ValueError(f"axis={axis} does not name distinct axes of {rank} dimensions")
    return sorted(summed)


def _both(first: Optional[Array], second: Optional[Array]) -> Optional[Array]:
    """Of two selections, each of which may be None for all."""
    if first is None or second is None:
        return second if first is None else first
    return np.asarray(first & second)


def _selected_by(where: Any) -> Optional[Array]:
    selected, unmasked = _unmask(where, True)
    if selected.dtype != bool and (selected.size > 0 or isinstance(where, np.ndarray)):
        raise TypeError(f"where must be boolean, not {selected.dtype}")
    return _both(selected.astype(bool, copy=False), unmasked)


def _strides_in(shape: _Shape, array: Optional[Array]) -> Optional[_Shape]:
    if array is None:
        return None
    return array.strides if array.shape == shape else np.broadcast_to(array, shape).strides


class _Layout(NamedTuple):
    axes: ctypes.Array[ctypes.c_ssize_t]  # of mpix_axis_t: an extent and four strides
    summed_rank: int
    result_shape: _Shape


@functools.lru_cache(maxsize=256)
def _lay_out(shape: _Shape, axis: Axis, strides: tuple[Optional[_Shape], ...],
             to_second_x: int, to_second_y: int, result_bytes: int) -> _Layout:
    summed = _summed_axes(axis, len(shape))
    fields = [i for i in range(len(shape)) if i not in summed]
    # The parts of long integers. These axes also give a scalar one to sum over.
    axes = [2 if to_second_x else 1, to_second_x, 0, 0, 0,
            2 if to_second_y else 1, 0, to_second_y, 0, 0]
    for i in summed:
        axes += [shape[i], *[0 if own is None else own[i] for own in strides], 0]
    for i in reversed(fields):
        axes += [shape[i], *[0 if own is None else own[i] for own in strides], result_bytes]
        result_bytes *= shape[i]
    return _Layout((ctypes.c_ssize_t * len(axes))(*axes), 2 + len(summed),
                   tuple(shape[i] for i in fields))


class _Arrays(ctypes.Structure):
    """arrays_t of bindings.c."""

    _fields_ = [*((name, pointer) for name in ("x", "y", "mask", "results", "axes")),
                *((name, ctypes.c_int) for name in ("summed_rank", "field_rank", "conjugated",
                                                    "takes_peers_type",
                                                    "x_type", "y_type", "result_type"))]


_Number = ctypes.c_size_t * 2  # mpix_number_t


class Terms:
    """One or two factors, broadcast together. Floats that the library takes are not copied."""

    def __init__(self, given: Sequence[Any], where: Any, axis: Axis = None,
                 dtype: DTypeLike | None = None, conjugated: bool = False) -> None:
        is_dot = len(given) == 2
        x, mask = _unmask(given[0], is_dot or where is not None or axis is not None)
        y, shape = x, x.shape
        if is_dot:
            y, unmasked = _unmask(given[1], True)
            mask = _both(mask, unmasked)
            shape = shape if y.shape == shape else np.broadcast(x, y).shape
        if where is not None:
            mask = _both(mask, _selected_by(where))
        is_empty = 0 in shape
        if is_empty:  # then any dtype will do
            x, y = (a if a.dtype in _EXACT_TYPES else np.empty(a.shape) for a in (x, y))
        self._choose_dtype(_natural_result(x.dtype, y.dtype), dtype, is_empty)

        x, to_second_x = _as_floats(x)
        y, to_second_y = _as_floats(y) if is_dot else (x, 0)
        room = _LONGEST_RESULT if self._takes_peers_type else self._dtype
        if axis is not None and isinstance(axis, Sequence):
            axis = tuple(axis)
        strides = (_strides_in(shape, x), _strides_in(shape, y if is_dot else None),
                   _strides_in(shape, mask))
        layout = _lay_out(shape, axis, strides, to_second_x, to_second_y, room.itemsize)
        self._inputs = x, y, mask
        self._results = np.empty(layout.result_shape, room)
        self._axes = type(layout.axes).from_buffer_copy(layout.axes)  # the library rearranges them
        self._arrays = _Arrays(
            x.ctypes.data, y.ctypes.data if is_dot else None,
            None if mask is None else mask.ctypes.data, MPI.Get_address(self._results),
            ctypes.addressof(self._axes), layout.summed_rank, len(layout.result_shape), conjugated,
            self._takes_peers_type, _EXACT_TYPES[x.dtype], _EXACT_TYPES[y.dtype],
            result_type(self._dtype))

    def _choose_dtype(self, natural: np.dtype[Any], asked: DTypeLike | None,
                      is_empty: bool) -> None:
        self._dtype = natural if asked is None else np.dtype(asked)
        self._takes_peers_type = is_empty and asked is None
        self._misfit = None
        if self._dtype.kind != natural.kind:
            self._misfit = TypeError(f"a sum of {natural} cannot be given as {self._dtype}")
            # A rank without terms is excused, but if the others refuse, this is likely why.
            if not is_empty:
                raise self._misfit

    def reduce(self, comm: MPI.Comm) -> Any:
        number = _Number()
        status = library.mpix_reduce_arrays_py(ctypes.byref(self._arrays), comm.py2f(), number)
        if status == MPI.ERR_ARG and self._misfit is not None:
            raise self._misfit
        check(status)
        if not self._takes_peers_type:
            return self._results[()]
        dtype = np.dtype(f"{'c' if number[1] == 2 else 'f'}{math.prod(number)}")
        room = self._results
        return np.ndarray(room.shape, dtype, room, strides=room.strides).copy()[()]

    def add_to(self, words: Array) -> None:
        require_real(self._dtype)
        check(library.mpix_add_arrays_py(ctypes.byref(self._arrays), pointer(words.ctypes.data)))
