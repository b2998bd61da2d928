"""What the tests of the Python module share. They run on three ranks."""
import sys

from mpi4py import MPI

from mpix_reduce import iallreduce

comm = MPI.COMM_WORLD
rank = comm.rank
assert comm.size == 3


def refused(error, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except error:
        return True
    return False


def waited(*arguments, **keywords):
    return iallreduce(*arguments, **keywords).wait()


def waited_by_mpi(comm, x, *arguments, **keywords):
    MPI.Request.Waitall([iallreduce(comm, x, *arguments, **keywords)])
    return keywords.get("out", x)


def polled(*arguments, **keywords):
    request, done = iallreduce(*arguments, **keywords), False
    while not done:
        done, result = request.test()
    return result


def run(scenarios):
    """Those that the arguments name."""
    for name in sys.argv[1:]:
        scenarios[name]()
    sys.stdout.write("all is right\n")
