"""Loads libmpix_reduce, and names its ops and types."""
from __future__ import annotations

import ctypes
from pathlib import Path
from typing import Any, NoReturn

from mpi4py import MPI
from numpy.typing import NDArray

Array = NDArray[Any]


def _find_library() -> str:
    """pip puts it in the package, and make install two folders up."""
    package = Path(__file__).resolve().parent
    name = "libmpix_reduce.so.0"
    places = package / "_libmpix_reduce.so", package.parent.parent / name
    return next((str(place) for place in places if place.exists()), name)


def _load_library() -> ctypes.CDLL:
    if not MPI.Is_initialized() or MPI.Is_finalized():
        raise ImportError("import mpix_reduce between MPI.Init() and MPI.Finalize()")
    path = _find_library()
    vendor, version = MPI.get_vendor()
    advice = (f"mpi4py runs on {vendor} {'.'.join(map(str, version))}. Build mpix_reduce with that "
              "MPI's mpicc: MPICC=/path/to/mpicc pip install --force-reinstall --no-deps .")
    try:
        loaded = ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(f"cannot load {path}: {error}. {advice}") from None
    if not hasattr(loaded, "mpix_await_py"):
        raise ImportError(f"{path} is of an older release than this package")
    loaded.mpix_world_py.restype = ctypes.c_size_t
    loaded.mpix_cause_py.restype = loaded.MPIX_Exact_flavor.restype = ctypes.c_char_p
    if loaded.mpix_world_py() != MPI._handleof(MPI.COMM_WORLD):
        raise ImportError(f"{path} was built for another MPI: {advice}")
    return loaded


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


def fail(code: int, cause: str | None) -> NoReturn:
    raise MPI.Exception(code) from (RuntimeError(cause) if cause else None)


def check(status: int) -> None:
    if status != MPI.SUCCESS:
        cause = library.mpix_cause_py()
        fail(status, cause and cause.decode())


def by_reference(*integers: int) -> list[Any]:
    return [ctypes.byref(ctypes.c_int(n)) for n in integers]


def call_fortran(name: str, *arguments: Any) -> None:
    status = ctypes.c_int()
    getattr(library, name)(*arguments, ctypes.byref(status))
    check(status.value)
