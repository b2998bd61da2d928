"""Ranks that disagree all get an error, or the right answer."""
import itertools
import time

import numpy as np
from mpi4py import MPI

import mpix_reduce as mpix
from mpix_reduce import MPIX_AVG, MPIX_Dot_exact, MPIX_Sum_exact, allreduce, iallreduce
from python_common import comm, polled, rank, refused, run, waited

inter = comm.Split(rank > 0).Create_intercomm(0, comm, 0 if rank else 1)
users_op = MPI.Op.Create(lambda *_: None)


def error_class(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except MPI.Exception as error:
        assert error.__cause__ is not None
        return error.Get_error_class()
    except TypeError:
        return TypeError


def late(*arguments, **keywords):
    """So that the others' calls return before they have heard of this rank's."""
    time.sleep(0.003 * (rank == 2))
    return waited(*arguments, **keywords)


def arrays():
    cases = [(np.array([1]), np.array([1.5]), MPI.ERR_TYPE),
             (np.ones(4, np.float32), np.ones(4), MPI.ERR_TYPE),
             (mpix.MPIX_Exact(), np.ones(136, np.int64), MPI.ERR_TYPE),
             (np.ones((2, 3)), np.ones((3, 2)), MPI.ERR_DIMS),
             (np.ones(1), np.ones(1000000), MPI.ERR_DIMS),
             (np.ones(500000), np.ones(499999), MPI.ERR_DIMS),
             (np.array([]), np.ones(40), MPI.ERR_DIMS),
             (1.0, np.ones(()), MPI.ERR_DIMS)]
    for reduce, group, odd in itertools.product([allreduce, waited, polled, late], [comm, inter],
                                                range(3)):
        for one, others, expected in cases:
            x = one if rank == odd else others
            assert error_class(reduce, group, x) == expected, (reduce, one)
            assert (others == others.flat[0]).all() and others.flat[0] in (1, 1.5)
        # The components may serve only one of these, and then the communicator is out of step.
        spent = group.Dup()
        x = np.ones(4, np.float16 if rank == odd else np.uint16)
        assert error_class(reduce, spent, x) == MPI.ERR_TYPE
        x = np.ones(50000 if rank == odd else 1)
        assert error_class(reduce, group.Dup(), x, users_op) == MPI.ERR_DIMS
        spent.Free()
        op = MPI.MAX if rank == odd else MPI.SUM
        assert error_class(reduce, group, np.ones(3), op) == MPI.ERR_OP
        x = np.array(["text"]) if rank == odd else np.ones(3)
        assert error_class(reduce, group, x) == (TypeError if rank == odd else MPI.ERR_ARG)
        assert reduce(group, np.empty((0, 2), np.int8 if rank == odd else float)).shape == (0, 2)
        senders = 3 if group is comm else inter.remote_size
        assert (reduce(group, np.ones(100000)) == senders).all()

    x = np.ones(1 + rank)
    assert refused(MPI.Exception, iallreduce(comm, x).Wait) and (x == 1).all()


def exact_sums():
    for group, odd in itertools.product([comm, inter], range(3)):
        for one, others in ((3, 20), (3, 40)), ((3, 0), (3, 40)), ((1, 2, 3), (1, 3, 2)):
            x = np.ones(one if rank == odd else others)
            assert error_class(MPIX_Sum_exact, group, x, axis=0) == MPI.ERR_DIMS
        for dtype in np.float32, np.complex128:
            x = np.ones(3, dtype if rank == odd else np.float64)
            assert error_class(MPIX_Sum_exact, group, x) == MPI.ERR_TYPE
        x = ["text"] if rank == odd else [1.0]
        assert error_class(MPIX_Sum_exact, group, x) == (TypeError if rank == odd else MPI.ERR_ARG)
    mixed = np.full(2, 0.75, [np.float32, np.float64, np.float16][rank])
    assert MPIX_Sum_exact(comm, mixed, dtype=np.float64) == 4.5


def rank_without_data():
    x = np.array([1.5, 2], np.float32) if rank else np.array([])
    assert MPIX_Sum_exact(comm, x, dtype=np.float64) == 7
    for fields, theirs, mine in itertools.product(
            [(), (2,), (5, 8)], [np.float32, np.float64, np.complex64, np.complex128],
            [np.float32, np.float64, np.complex64, np.int8, object]):
        x = np.full((2, *fields), 1.5, theirs) if rank else np.empty((0, *fields), mine)
        for total, expected in [(MPIX_Sum_exact(comm, x, axis=0), 6),
                                (MPIX_Dot_exact(comm, x, x, axis=0, dtype=theirs), 9)]:
            assert total.dtype == theirs and total.shape == fields and (total == expected).all()
    assert MPIX_Sum_exact(comm, np.empty((0, 3), [np.float32, complex, int][rank]),
                          axis=0).tolist() == [0] * 3


def among_other_calls():
    """A late rank's first call on a communicator, with the program's own calls around it."""
    fresh = comm.Dup()
    if rank == 2:
        fresh.recv(source=0)
    x, y, word = np.full(300000, 1.0 + rank), np.full(3, 1 + rank, np.float16), np.array([rank])
    requests = [iallreduce(fresh, x, MPIX_AVG), fresh.Ibcast(word, 1), iallreduce(fresh, y)]
    if rank == 0:
        assert not requests[0].Test()
        fresh.send(None, 2)
    assert allreduce(fresh, rank) == 3
    if rank == 0:  # which is in no call of ours while the others finish
        fresh.recv(source=1)
    MPI.Request.Waitall(requests)
    if rank == 1:
        fresh.send(None, 0)
    assert (x == 2).all() and (y == 6).all() and word == 1 and not any(requests)
    fresh.Free()

    many = [np.full(10, rank + i) for i in range(300)]
    requests = [iallreduce(comm, x) for x in many]
    assert all((request.wait() == 3 + 3 * i).all()
               for i, request in reversed([*enumerate(requests)]))


def without_threads():
    assert MPI.Query_thread() < MPI.THREAD_MULTIPLE
    x = np.ones(100000)
    MPI.Request.Waitall([iallreduce(comm, x)])
    assert (x == 3).all() and waited(comm, rank) == polled(comm, rank) == 3
    assert error_class(allreduce, comm, np.ones(1 + rank)) == MPI.ERR_DIMS
    assert refused(ValueError, iallreduce, comm, x[::2])
    assert error_class(waited, comm, np.ones(1, float if rank else int)) == MPI.ERR_TYPE


run(globals())
