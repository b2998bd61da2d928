"""mpirun -n 4 avxplus run python3 average.py"""
import numpy as np
from mpi4py import MPI
from mpix_reduce import MPIX_AVG, allreduce

comm = MPI.COMM_WORLD
gradient = np.full(1000, comm.rank, dtype=np.float16)
allreduce(comm, gradient, MPIX_AVG)
if comm.rank == 0:
    print(f"average {gradient[0]} over {comm.size} ranks")
