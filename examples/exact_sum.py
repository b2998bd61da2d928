"""The mean temperature of each ocean layer, the same on any number of ranks.

mpirun -n 4 python3 exact_sum.py                # after pip install
mpirun -n 4 avxplus run python3 exact_sum.py    # after make install
"""
import numpy as np
from mpi4py import MPI
from mpix_reduce import MPIX_Dot_exact, MPIX_Sum_exact

comm = MPI.COMM_WORLD
random = np.random.default_rng(1)
mine = slice(comm.rank, None, comm.size)
ocean = random.random((90, 180))[mine] < 0.7
area = random.uniform(1e9, 1e10, (90, 180))[mine]
temperature = np.where(ocean, random.normal(283, 5, (3, 90, 180))[:, mine], np.nan)

heat = MPIX_Dot_exact(comm, temperature, area, axis=(1, 2), where=ocean)
means = heat / MPIX_Sum_exact(comm, area, where=ocean)
if comm.rank == 0:
    print("means", *means.tolist())
