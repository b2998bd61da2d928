"""Loads libmpix_reduce, and names its ops and types."""
from __future__ import annotations

import ctypes
from pathlib import Path
from typing import Any

from mpi4py import MPI
from numpy.typing import NDArray

Array = NDArray[Any]


def _load_library() -> ctypes.CDLL:
    if not MPI.Is_initialized():
        raise ImportError("import mpix_reduce after MPI.Init()")
    if MPI.get_vendor()[0] != "Open MPI":
        raise ImportError(f"mpix_reduce needs Open MPI, but mpi4py uses {MPI.get_vendor()[0]}")
    name = "libmpix_reduce.so.0"
    installed = Path(__file__).resolve().parents[2] / name
    return ctypes.CDLL(str(installed) if installed.exists() else name)


library = _load_library()
pointer = ctypes.c_void_p


def _handle(name: str) -> int:
    return ctypes.c_int.in_dll(library, f"mpix_reduce_{name}_f").value


MPIX_AVG: MPI.Op = MPI.Op.f2py(_handle("avg"))
MPIX_SUM_WIDE: MPI.Op = MPI.Op.f2py(_handle("sum_wide"))
MPIX_MAX: MPI.Op = MPI.Op.f2py(_handle("max"))
MPIX_MIN: MPI.Op = MPI.Op.f2py(_handle("min"))
MPIX_SUM_EXACT: MPI.Op = MPI.Op.f2py(_handle("sum_exact"))
MPIX_FLOAT16: MPI.Datatype = MPI.Datatype.f2py(_handle("float16"))
MPIX_BFLOAT16: MPI.Datatype = MPI.Datatype.f2py(_handle("bfloat16"))
MPIX_EXACT: MPI.Datatype = MPI.Datatype.f2py(_handle("exact"))


def check(status: int) -> None:
    if status != MPI.SUCCESS:
        raise MPI.Exception(status)


def by_reference(*integers: int) -> list[Any]:
    return [ctypes.byref(ctypes.c_int(n)) for n in integers]


def call_fortran(name: str, *arguments: Any) -> None:
    status = ctypes.c_int()
    getattr(library, name)(*arguments, ctypes.byref(status))
    check(status.value)
