"""Averages, 16-bit floats, exact sums and shared buffers for mpi4py. Import it after MPI.Init.

    allreduce(comm, gradients, MPIX_AVG)        # a numpy array, a torch tensor or a number
    total = MPIX_Sum_exact(comm, field, where=ocean)
    comm.Allreduce(buffer(halves), buffer(result), op=MPIX_SUM_WIDE)
"""
from . import _versions  # noqa: F401
from ._buffers import MPIX_Op_identity, buffer
from ._exact import MPIX_Dot_exact, MPIX_Dotc_exact, MPIX_Exact, MPIX_Exact_flavor, MPIX_Sum_exact
from ._library import (MPIX_AVG, MPIX_BFLOAT16, MPIX_EXACT, MPIX_FLOAT16, MPIX_MAX, MPIX_MIN,
                       MPIX_SUM_EXACT, MPIX_SUM_WIDE)
from ._reductions import allreduce, iallreduce
from ._requests import Reduction
from ._shared import MPIX_Alloc_shared, MPIX_Free_shared, empty

__all__ = ["MPIX_AVG", "MPIX_SUM_WIDE", "MPIX_MAX", "MPIX_MIN", "MPIX_SUM_EXACT", "MPIX_FLOAT16",
           "MPIX_BFLOAT16", "MPIX_EXACT", "MPIX_Op_identity", "MPIX_Sum_exact", "MPIX_Dot_exact",
           "MPIX_Exact", "MPIX_Alloc_shared", "MPIX_Free_shared", "Reduction", "allreduce",
           "iallreduce", "buffer", "empty", "MPIX_Dotc_exact", "MPIX_Exact_flavor"]
