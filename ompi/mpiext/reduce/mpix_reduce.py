"""MPIX_AVG, MPIX_SUM_WIDE and 16-bit floats for mpi4py. Import it once MPI is initialized.

    comm.Allreduce(values, result, op=MPIX_AVG)
    comm.Allreduce(buffer(halves), buffer(result), op=MPIX_SUM_WIDE)
"""
from __future__ import annotations

import ctypes
from pathlib import Path
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

__all__ = ["MPIX_AVG", "MPIX_SUM_WIDE", "MPIX_MAX", "MPIX_MIN", "MPIX_FLOAT16", "MPIX_BFLOAT16",
           "MPIX_Op_identity", "buffer"]


def _load_library() -> ctypes.CDLL:
    if not MPI.Is_initialized():
        raise ImportError("import mpix_reduce after MPI.Init()")
    if MPI.get_vendor()[0] != "Open MPI":
        raise ImportError(f"mpix_reduce needs Open MPI, but mpi4py uses {MPI.get_vendor()[0]}")
    name = "libmpix_reduce.so.0"
    installed = Path(__file__).resolve().parent.parent / name
    return ctypes.CDLL(str(installed) if installed.exists() else name)


_library = _load_library()


def _handle(name: str) -> int:
    return ctypes.c_int.in_dll(_library, f"mpix_reduce_{name}_f").value


MPIX_AVG: MPI.Op = MPI.Op.f2py(_handle("avg"))
MPIX_SUM_WIDE: MPI.Op = MPI.Op.f2py(_handle("sum_wide"))
MPIX_MAX: MPI.Op = MPI.Op.f2py(_handle("max"))
MPIX_MIN: MPI.Op = MPI.Op.f2py(_handle("min"))
MPIX_FLOAT16: MPI.Datatype = MPI.Datatype.f2py(_handle("float16"))
MPIX_BFLOAT16: MPI.Datatype = MPI.Datatype.f2py(_handle("bfloat16"))


def buffer(array: NDArray[Any]) -> tuple[NDArray[Any], MPI.Datatype]:
    """Pair an array with its MPI type, float16 and ml_dtypes' bfloat16 included."""
    if not array.dtype.isnative:
        raise TypeError(f"{array.dtype} is not in this machine's byte order")
    half = {"float16": MPIX_FLOAT16, "bfloat16": MPIX_BFLOAT16}.get(array.dtype.name)
    if half is not None:
        return array.view(np.uint16), half
    from mpi4py.util.dtlib import from_numpy_dtype
    duplicate = from_numpy_dtype(array.dtype)
    try:
        if duplicate.Get_envelope()[-1] != MPI.COMBINER_DUP:
            raise TypeError(f"{array.dtype} has no predefined MPI type")
        return array, duplicate.Get_contents()[-1][0]
    finally:
        duplicate.Free()


def MPIX_Op_identity(array: NDArray[Any], op: MPI.Op, datatype: MPI.Datatype | None = None) -> None:
    """Fill a contiguous array with the identity of op. Raises MPI.Exception if there is none."""
    if not (array.flags.forc and array.flags.writeable):
        raise ValueError("the array must be contiguous and writable")
    if datatype is None:
        datatype = buffer(array)[1]
    count, remainder = divmod(array.nbytes, datatype.extent)
    if remainder or count >= 2**31:
        raise ValueError(f"{array.nbytes} bytes are not a valid count of {datatype.name}")
    error = ctypes.c_int()
    arguments = (ctypes.byref(ctypes.c_int(n)) for n in (count, datatype.py2f(), op.py2f()))
    _library.mpix_op_identity_f(ctypes.c_void_p(array.ctypes.data), *arguments, ctypes.byref(error))
    if error.value != MPI.SUCCESS:
        raise MPI.Exception(error.value)
