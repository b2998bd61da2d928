"""Uses MPIX_AVG in a delete callback that was set on MPI_COMM_SELF before the import."""
import numpy as np
from mpi4py import MPI


def average_at_finalize(comm, key, value):
    values = np.full(70, MPI.COMM_WORLD.rank, np.float16)
    MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, mpix_reduce.buffer(values), op=mpix_reduce.MPIX_AVG)
    if (values == (MPI.COMM_WORLD.size - 1) / 2).all():
        print("the callback got its average")


MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=average_at_finalize), 0)
import mpix_reduce  # noqa: E402

MPI.Finalize()
