"""Averages, 16-bit floats, exact sums and shared buffers for mpi4py. Import it after MPI.Init.

    allreduce(comm, gradients, MPIX_AVG)        # a numpy array, a torch tensor or a number
    total = MPIX_Sum_exact(comm, field, where=ocean)
    comm.Allreduce(buffer(halves), buffer(result), op=MPIX_SUM_WIDE)
"""
from __future__ import annotations

import ctypes
import math
import operator
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import ArrayLike, DTypeLike, NDArray

__all__ = ["MPIX_AVG", "MPIX_SUM_WIDE", "MPIX_MAX", "MPIX_MIN", "MPIX_SUM_EXACT", "MPIX_FLOAT16",
           "MPIX_BFLOAT16", "MPIX_EXACT", "MPIX_Op_identity", "MPIX_Sum_exact", "MPIX_Dot_exact",
           "MPIX_Exact", "MPIX_Alloc_shared", "MPIX_Free_shared", "Reduction", "allreduce",
           "iallreduce", "buffer", "empty"]

Array = NDArray[Any]


def _load_library() -> ctypes.CDLL:
    if not MPI.Is_initialized():
        raise ImportError("import mpix_reduce after MPI.Init()")
    if MPI.get_vendor()[0] != "Open MPI":
        raise ImportError(f"mpix_reduce needs Open MPI, but mpi4py uses {MPI.get_vendor()[0]}")
    name = "libmpix_reduce.so.0"
    installed = Path(__file__).resolve().parent.parent / name
    return ctypes.CDLL(str(installed) if installed.exists() else name)


_library = _load_library()
_pointer = ctypes.c_void_p


def _handle(name: str) -> int:
    return ctypes.c_int.in_dll(_library, f"mpix_reduce_{name}_f").value


MPIX_AVG: MPI.Op = MPI.Op.f2py(_handle("avg"))
MPIX_SUM_WIDE: MPI.Op = MPI.Op.f2py(_handle("sum_wide"))
MPIX_MAX: MPI.Op = MPI.Op.f2py(_handle("max"))
MPIX_MIN: MPI.Op = MPI.Op.f2py(_handle("min"))
MPIX_SUM_EXACT: MPI.Op = MPI.Op.f2py(_handle("sum_exact"))
MPIX_FLOAT16: MPI.Datatype = MPI.Datatype.f2py(_handle("float16"))
MPIX_BFLOAT16: MPI.Datatype = MPI.Datatype.f2py(_handle("bfloat16"))
MPIX_EXACT: MPI.Datatype = MPI.Datatype.f2py(_handle("exact"))


def _check(status: int) -> None:
    if status != MPI.SUCCESS:
        raise MPI.Exception(status)


def _by_reference(*integers: int) -> list[Any]:
    return [ctypes.byref(ctypes.c_int(n)) for n in integers]


def _call_fortran(name: str, *arguments: Any) -> None:
    status = ctypes.c_int()
    getattr(_library, name)(*arguments, ctypes.byref(status))
    _check(status.value)


# Buffers

_WORD = np.dtype(np.uint16)
_known_types: dict[np.dtype[Any], MPI.Datatype] = {}


def _find_type(dtype: np.dtype[Any]) -> MPI.Datatype:
    if not dtype.isnative:
        raise TypeError(f"{dtype} is not in this machine's byte order")
    half = {"float16": MPIX_FLOAT16, "bfloat16": MPIX_BFLOAT16}.get(dtype.name)
    if half is not None:
        return half
    from mpi4py.util.dtlib import from_numpy_dtype
    try:
        duplicate = from_numpy_dtype(dtype)
    except (KeyError, ValueError):
        raise TypeError(f"{dtype} has no predefined MPI type") from None
    try:
        if duplicate.Get_envelope()[-1] != MPI.COMBINER_DUP:
            raise TypeError(f"{dtype} has no predefined MPI type")
        return duplicate.Get_contents()[-1][0]
    finally:
        duplicate.Free()


def _is_tensor(x: object) -> bool:
    # A program that has a tensor has imported torch.
    return isinstance(x, getattr(sys.modules.get("torch"), "Tensor", ()))


def _tensor_buffer(tensor: Any) -> tuple[Array, MPI.Datatype]:
    torch = sys.modules["torch"]
    if tensor.requires_grad:
        tensor = tensor.detach()
    if tensor.dtype is torch.bfloat16:
        return tensor.view(torch.int16).numpy(), MPIX_BFLOAT16
    return buffer(tensor.numpy())  # numpy() raises TypeError off the CPU


def buffer(array: Any) -> tuple[Array, MPI.Datatype]:
    """Pair the memory of a numpy array, a CPU torch tensor or an MPIX_Exact with its MPI type.

    That includes float16 and bfloat16. Nothing is copied.
    """
    if not isinstance(array, np.ndarray):
        if _is_tensor(array):
            return _tensor_buffer(array)
        if isinstance(array, MPIX_Exact):
            return array.words, MPIX_EXACT
        raise TypeError(f"expected a numpy array or a torch tensor, not {type(array).__name__}")
    datatype = _known_types.get(array.dtype)
    if datatype is None:
        datatype = _known_types[array.dtype] = _find_type(array.dtype)
    if datatype is MPIX_FLOAT16 or datatype is MPIX_BFLOAT16:
        return array.view(_WORD), datatype
    return array, datatype


def MPIX_Op_identity(array: Any, op: MPI.Op, datatype: MPI.Datatype | None = None) -> None:
    """Fill a contiguous array with the identity of op. Raises MPI.Exception if there is none."""
    if datatype is None:
        array, datatype = buffer(array)
    if not (array.flags.forc and array.flags.writeable):
        raise ValueError("the array must be contiguous and writable")
    count, remainder = divmod(array.nbytes, datatype.extent)
    if remainder or count >= 2**31:
        raise ValueError(f"{array.nbytes} bytes are not a valid count of {datatype.name}")
    _call_fortran("mpix_op_identity_f", _pointer(array.ctypes.data),
                  *_by_reference(count, datatype.py2f(), op.py2f()))


# Shared memory

_frees: dict[int, Callable[[], object]] = {}


class _Memory:
    """What every array in an allocation refers to, at the end of its chain of bases."""

    def __init__(self, address: int, size: int) -> None:
        self.__array_interface__ = {"version": 3, "data": (address, False), "shape": (size,),
                                    "typestr": "|u1"}


def _free(address: int) -> None:
    del _frees[address]
    _library.MPIX_Free_shared(_pointer(address))


def MPIX_Alloc_shared(size: int, comm: MPI.Intracomm) -> Array:
    """Collective. An array of bytes that the node's other ranks can reach.

    The memory goes with the last array, view or tensor that uses it, on each rank by itself.
    """
    size = operator.index(size)
    if abs(size) > sys.maxsize:
        raise OverflowError(f"{size} bytes are beyond any memory")
    base = _pointer()
    _call_fortran("mpix_alloc_shared_f", ctypes.byref(ctypes.c_ssize_t(size)),
                  *_by_reference(comm.py2f()), ctypes.byref(base))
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


# Reductions

_ON_HALVES = {MPI.SUM.py2f(): MPIX_SUM_WIDE, MPI.MAX.py2f(): MPIX_MAX, MPI.MIN.py2f(): MPIX_MIN}
_ON_OTHERS = {mpix.py2f(): MPI.Op.f2py(plain) for plain, mpix in _ON_HALVES.items()}


def _op_for(op: MPI.Op, datatype: MPI.Datatype) -> MPI.Op:
    if datatype is MPIX_EXACT:
        return MPIX_SUM_EXACT if op == MPI.SUM else op
    half = datatype is MPIX_FLOAT16 or datatype is MPIX_BFLOAT16
    return (_ON_HALVES if half else _ON_OTHERS).get(op.py2f(), op)


def _box(number: Any, op: MPI.Op) -> Array:
    """Integers and truth values take the type that Python's own arithmetic would give them."""
    if isinstance(number, int) and op == MPIX_AVG:
        return np.array(number, np.float64)
    if isinstance(number, int) and not (isinstance(number, bool)
                                        and op in (MPI.LAND, MPI.LOR, MPI.LXOR)):
        return np.array(number, np.int64)
    return np.array(number)


class _Call:
    """The arguments of one Allreduce, and where its result will be."""

    def __init__(self, comm: MPI.Comm, x: Any, op: MPI.Op, out: Any) -> None:
        self.unbox: Callable[[Any], Any] | None = None
        if not isinstance(x, np.ndarray) and isinstance(x, (int, float, complex, np.generic)):
            if out is None:
                self.unbox = (operator.itemgetter(()) if isinstance(x, np.generic)
                              else operator.methodcaller("item"))
            x = _box(x, op)
        self.holder = x if out is None else out
        source, datatype = buffer(x)
        self.target = source
        if out is not None:
            self.target, target_type = buffer(out)
            if self.target.shape != source.shape or target_type != datatype:
                raise ValueError("out must have the shape and the type of x")
        if not self.target.flags.writeable:
            raise ValueError("the result cannot go to a read-only array; pass another as out")
        # Ranks may lay the same array out differently, so elements always travel in C's order.
        self.received = self.target if self.target.flags.carray else self.target.copy()
        self.send: Any = MPI.IN_PLACE
        if source is not self.target or comm.Is_inter():
            usable = source.flags.c_contiguous and not np.may_share_memory(source, self.received)
            self.send = (source if usable else source.copy(), datatype)
        self.receive = (self.received, datatype)
        self.op = _op_for(op, datatype)

    def result(self) -> Any:
        return self.unbox(self.holder) if self.unbox else self.holder


def allreduce(comm: MPI.Comm, x: Any, op: MPI.Op = MPI.SUM, *, out: Any = None) -> Any:
    """Reduce an array, a tensor or an MPIX_Exact in place, or into out, and return the result.

    A number gives a number. MPI.SUM, MPI.MAX and MPI.MIN and their MPIX forms work on every type
    that either works on.
    """
    call = _Call(comm, x, op, out)
    comm.Allreduce(call.send, call.receive, call.op)
    if call.received is not call.target:
        call.target[...] = call.received
    return call.result()


class Reduction(MPI.Request):
    """The request that iallreduce returns. It also works with MPI.Request.Waitall and its kin."""

    _call: _Call

    def wait(self, status: MPI.Status | None = None) -> Any:
        """Return the result, once it is there."""
        self.Wait(status)
        _forget_finished()
        return self._call.result()

    def test(self, status: MPI.Status | None = None) -> tuple[bool, Any]:
        """Return whether the result is there, and then the result."""
        return (True, self.wait()) if self.Test(status) else (False, None)


# MPI writes to a request's buffers even if the program drops it.
_unfinished: list[Reduction] = []
_unfinished_lock = threading.Lock()


def _forget_finished(*new: Reduction) -> None:
    with _unfinished_lock:
        _unfinished[:] = [*filter(None, _unfinished), *new]


def iallreduce(comm: MPI.Comm, x: Any, op: MPI.Op = MPI.SUM, *, out: Any = None) -> Reduction:
    """Start an allreduce, whose result must go to a C-contiguous array."""
    call = _Call(comm, x, op, out)
    if call.received is not call.target:
        raise ValueError("iallreduce needs an aligned, C-contiguous result; pass one as out")
    request = Reduction(comm.Iallreduce(call.send, call.receive, call.op))
    request._call = call
    _forget_finished(request)
    return request


# Exact sums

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
    return np.asarray(x.detach().numpy() if _is_tensor(x) else x)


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
        self.arguments = [*(_pointer(None if a is None else a.ctypes.data) for a in self.arrays),
                          (ctypes.c_ssize_t * len(axes))(*axes), 1 + len(summed), len(fields),
                          datatype]

    def reduce(self, comm: MPI.Comm) -> Any:
        results = np.empty(self.result_shape, self.dtype)
        _check(_library.mpix_exact_reduce_py(*self.arguments, _pointer(results.ctypes.data),
                                             results.itemsize, comm.py2f()))
        return results[()]

    def add_to(self, words: Array) -> None:
        _check(_library.mpix_exact_add_py(*self.arguments, _pointer(words.ctypes.data)))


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
        _check(_library.mpix_exact_round_py(_pointer(self._words.ctypes.data),
                                            _pointer(result.ctypes.data),
                                            _exact_type(result.dtype, complex_allowed=False)))
        return result[()]
