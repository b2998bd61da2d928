"""Arrays and tensors as MPI's buffers."""
from __future__ import annotations

import functools
import sys
from typing import Any

import numpy as np
from mpi4py import MPI

from ._exact import MPIX_Exact
from ._library import (MPIX_BFLOAT16, MPIX_EXACT, MPIX_FLOAT16, Array, by_reference, call_fortran,
                       pointer)
from ._meanings import require_plain
from ._tensors import is_tensor, mark_changed

_WORD = np.dtype(np.uint16)
_known_types: dict[np.dtype[Any], MPI.Datatype] = {}


def _find_type(dtype: np.dtype[Any]) -> MPI.Datatype:
    if not dtype.isnative:
        raise TypeError(f"{dtype} is not in this machine's byte order")
    half = {"float16": MPIX_FLOAT16, "bfloat16": MPIX_BFLOAT16}.get(dtype.name)
    if half is not None:
        return half
    # mpi4py goes by a letter, which the dtypes of other packages may share with numpy's.
    if dtype.type.__module__ != "numpy" or dtype.kind not in "biufc":
        raise TypeError(f"{dtype} has no predefined MPI type")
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


@functools.lru_cache(typed=True)
def _names_float8(dtype: object) -> bool:
    return "float8_" in str(dtype)


def is_float8(x: Any) -> bool:
    """Of an array, a tensor or a scalar. MPI has no such type."""
    return _names_float8(getattr(x, "dtype", None))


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
    if type(array) is not np.ndarray:
        require_plain(array)
        if is_tensor(array):
            return _tensor_buffer(array)
        if isinstance(array, MPIX_Exact):
            return array.words, MPIX_EXACT
        if not isinstance(array, np.ndarray):
            raise TypeError(f"expected a numpy array or a torch tensor, not {type(array).__name__}")
        array = np.asarray(array)
    datatype = _known_types.get(array.dtype)
    if datatype is None:
        datatype = _known_types[array.dtype] = _find_type(array.dtype)
    if datatype is MPIX_FLOAT16 or datatype is MPIX_BFLOAT16:
        return array.view(_WORD), datatype
    return array, datatype


def _is_dense(array: Array) -> bool:
    """Whether it is contiguous in some order of its axes."""
    axes = sorted(range(array.ndim), key=array.strides.__getitem__)
    return array.transpose(axes).flags.f_contiguous


def MPIX_Op_identity(array: Any, op: MPI.Op, datatype: MPI.Datatype | None = None) -> None:
    """Fill a contiguous array with the identity of op. Raises MPI.Exception if there is none."""
    memory = array
    if datatype is None or is_tensor(array):
        memory, own_type = buffer(array)
        datatype = own_type if datatype is None else datatype
    if not (_is_dense(memory) and memory.flags.writeable):
        raise ValueError("the array must be contiguous and writable")
    count, remainder = divmod(memory.nbytes, datatype.extent)
    if remainder or count >= 2**31:
        raise ValueError(f"{memory.nbytes} bytes are not a valid count of {datatype.name}")
    call_fortran("mpix_op_identity_f", pointer(memory.ctypes.data),
                 *by_reference(count, datatype.py2f(), op.py2f()))
    mark_changed(array)
