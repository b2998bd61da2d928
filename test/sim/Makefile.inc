# The engine without MPI.
