"""Refuses a numpy or an mpi4py that is too old. Only pip checks that, and make install does not."""
import mpi4py
import numpy

for _package, _least in (numpy, (1, 20)), (mpi4py, (3, 1)):
    if tuple(map(int, _package.__version__.split(".")[:2])) < _least:
        raise ImportError(f"mpix_reduce needs {_package.__name__} {_least[0]}.{_least[1]} or "
                          f"later, but this is {_package.__version__}")
