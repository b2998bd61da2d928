"""An mpi4py program for three ranks. With an argument, it uses mpix_reduce too."""
import sys

import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD
assert comm.size == 3
ramp = np.arange(70)


def allreduce(values, op):
    comm.Allreduce(MPI.IN_PLACE, values, op=op)
    return values


assert (allreduce(np.full(70, 100, np.uint8), MPI.SUM) == 44).all()
assert (allreduce(ramp + 0.5 * comm.rank, MPI.SUM) == 3 * ramp + 1.5).all()
assert (allreduce(np.full(70, 2 + 1j), MPI.PROD) == 2 + 11j).all()
assert np.isnan(allreduce(np.where(ramp % 3 == comm.rank, np.nan, 1.0), MPI.MAX)).all()


def join(left, right, datatype):
    """Writes the digits of left before those of right, which does not commute."""
    first, second = np.frombuffer(left, np.int16), np.frombuffer(right, np.int16)
    second += first * np.where(second > 9, 100, 10).astype(np.int16)


op = MPI.Op.Create(join, commute=False)
for length in (70, 100000):
    assert (allreduce(np.full(length, comm.rank + 1, np.int16), op) == 123).all()
    joined = np.full(length, comm.rank + 1, np.int16)
    comm.Iscan(MPI.IN_PLACE, joined, op=op).Wait()
    assert (joined == (1, 12, 123)[comm.rank]).all()
op.Free()

if sys.argv[1:]:
    from mpix_reduce import MPIX_AVG, MPIX_SUM_WIDE, MPIX_Op_identity, buffer

    # In float16, 2048 + 1 is 2048.
    halves = np.full(70, 1 if comm.rank else 2048, np.float16)
    allreduce(buffer(halves), MPIX_SUM_WIDE)
    assert (halves == 2050).all()
    for dtype in (np.int8, np.uint64, np.float16, np.float32, np.complex128):
        values = np.full(70, 99 + comm.rank, dtype)
        comm.Iallreduce(MPI.IN_PLACE, buffer(values), op=MPIX_AVG).Wait()
        assert (values == 100).all()

    lowest = np.zeros(5)
    MPIX_Op_identity(lowest, MPI.MAX)
    assert (lowest == -np.inf).all()
    try:
        allreduce(np.ones(3, bool), MPIX_AVG)
        sys.exit("an average of booleans was not refused")
    except MPI.Exception as error:
        assert error.Get_error_class() == MPI.ERR_OP
