"""The Python module on three ranks. The arguments name scenarios."""
import gc
import os
import weakref
from fractions import Fraction

import numpy as np
from mpi4py import MPI

import mpix_reduce as mpix
from mpix_reduce import MPIX_AVG, MPIX_Dot_exact, MPIX_Sum_exact, allreduce, iallreduce
from python_common import comm, rank, refused, run, waited


def check_ops(make, read):
    """make builds an array or a tensor from a list, and read gives the list back."""
    cases = [(MPI.SUM, [6, 9]), (mpix.MPIX_SUM_WIDE, [6, 9]), (MPIX_AVG, [2, 3]), (MPI.MAX, [3, 4]),
             (mpix.MPIX_MAX, [3, 4]), (MPI.MIN, [1, 2]), (mpix.MPIX_MIN, [1, 2])]
    mine = [1 + rank, 4 - rank]
    for reduce in allreduce, waited:
        for op, expected in cases:
            x, out = make(mine), make([0, 0])
            assert reduce(comm, x, op, out=out) is out and read(out) == expected and read(x) == mine
            assert reduce(comm, x, op) is x and read(x) == expected


def check_dtype(dtype):
    check_ops(lambda values: np.array(values, dtype), lambda x: x.astype(float).tolist())


def arrays():
    for dtype in np.float16, np.float32, np.float64, np.int8, np.uint64:
        check_dtype(dtype)
    assert allreduce(comm, np.array([1 if rank else 2048], np.float16))[0] == 2050

    grid = np.arange(12.0).reshape(3, 4)
    assert (allreduce(comm, grid.copy(order="CFC"[rank])) == 3 * grid).all()
    x = grid.copy()
    allreduce(comm, x[:, ::2])
    assert (x[:, ::2] == 3 * grid[:, ::2]).all() and (x[:, 1::2] == grid[:, 1::2]).all()
    assert (waited(comm, grid.T, out=np.empty((4, 3))) == 3 * grid.T).all()
    x = np.arange(5.0)
    assert allreduce(comm, x[:4], out=x[1:]).tolist() == [0, 3, 6, 9]
    assert allreduce(comm, np.empty((0, 3))).shape == (0, 3)

    assert refused(ValueError, allreduce, comm, grid, out=np.empty((3, 4), np.float32))
    assert refused(ValueError, allreduce, comm, grid, out=np.empty(12))
    assert refused(ValueError, allreduce, comm, np.broadcast_to(1.0, 3))
    assert refused(TypeError, allreduce, comm, [1.0])
    assert refused(TypeError, allreduce, comm, np.array([None]))
    assert refused(TypeError, mpix.buffer, np.zeros(2, np.dtype("f4").newbyteorder()))
    assert refused(MPI.Exception, allreduce, comm, np.ones(2, np.float16), MPI.PROD)


def numbers():
    for reduce in allreduce, waited:
        for x, op, expected in [(rank, MPI.SUM, 3), (rank**2, MPIX_AVG, 5 / 3),
                                (rank + 0.5, MPI.MAX, 2.5), (1j * rank, MPI.SUM, 3j),
                                (rank > 0, MPI.SUM, 2), (rank > 0, MPI.LAND, False),
                                (np.float16(rank), MPIX_AVG, np.float16(1)),
                                (np.float64(rank), MPI.SUM, np.float64(3))]:
            result = reduce(comm, x, op)
            assert result == expected and type(result) is type(expected), (x, result)


def requests():
    buckets = [np.full(50000, rank + i, np.float32) for i in range(3)]
    MPI.Request.Waitall([iallreduce(comm, bucket, MPIX_AVG) for bucket in buckets])
    assert all((bucket == 1 + i).all() for i, bucket in enumerate(buckets))
    request, done = iallreduce(comm, rank), False
    while not done:
        done, result = request.test()
    assert result == 3

    x = np.ones(50000)
    alive = weakref.ref(x)
    handle = iallreduce(comm, x).py2f()
    del x
    gc.collect()
    assert alive() is not None
    MPI.Request.f2py(handle).Wait()


def resident_in_shm(address):
    """The KiB in use of the mapping of /dev/shm that holds an address."""
    inside = False
    with open("/proc/self/smaps") as maps:
        for line in maps:
            if "-" in line.split()[0]:
                start, end = (int(part, 16) for part in line.split()[0].split("-"))
                inside = start <= address < end and "/dev/shm/" in line
            elif inside and line.startswith("Rss:"):
                return int(line.split()[1])
    return 0


def shared():
    x = mpix.empty((512, 1024), np.float32, comm)
    assert x.shape == (512, 1024) and x.dtype == np.float32 and x.flags.carray
    x[...] = rank
    allreduce(comm, x, MPIX_AVG)
    address, row = x.ctypes.data, x[7]
    del x
    gc.collect()
    assert resident_in_shm(address) >= 2048 and (row == 1).all()

    child = os.fork()
    if child == 0:
        del row
        os._exit(0)
    os.waitpid(child, 0)
    assert (row == 1).all()

    if rank > 0:  # the first rank's array outlives the others' and their next allocations
        del row
    comm.Barrier()
    for _ in range(3):
        assert mpix.empty(0, np.int8, comm).shape == (0,)
    if rank == 0:
        assert (row == 1).all()
        del row
    comm.Barrier()
    assert resident_in_shm(address) < 64

    raw = mpix.MPIX_Alloc_shared(100, comm)
    mpix.MPIX_Free_shared(raw)
    assert refused(MPI.Exception, mpix.MPIX_Free_shared, raw)
    assert refused(ValueError, mpix.empty, (-1, -1), np.int8, comm)
    assert refused(TypeError, mpix.empty, 1, object, comm)

    late = mpix.empty(3, np.int64, comm)
    MPI.Finalize()
    late[:] = 5
    assert late.sum() == 15


def rounded_sum(*factors, where=True):
    x, y, where = np.broadcast_arrays(factors[0], factors[1] if factors[1:] else 1.0, where)
    mine = sum(Fraction(a) * Fraction(b) for a, b in zip(x[where].tolist(), y[where].tolist()))
    return float(comm.allreduce(mine))


def exact():
    random = np.random.default_rng(rank)
    shape = (3, 5 * rank, 300)
    x, y = random.normal(size=(2, *shape)) * 10.0**random.integers(-9, 9, (2, *shape))
    wet = random.random(shape) < 0.6
    repeated = np.broadcast_to(x[0, :, :1], (5 * rank, 9))
    for view in x, x.T, x[::-1, 1:, ::7], x[:, :, 1:-1], repeated:
        assert MPIX_Sum_exact(comm, view) == rounded_sum(view)
    assert MPIX_Sum_exact(comm, np.where(wet, x, np.nan), where=wet) == rounded_sum(x, where=wet)
    assert MPIX_Dot_exact(comm, x, np.asfortranarray(y), where=wet) == rounded_sum(x, y, where=wet)
    assert (MPIX_Dot_exact(comm, x, y[0], axis=(1, -1), where=wet[0]).tolist()
            == [rounded_sum(field, y[0], where=wet[0]) for field in x])
    assert (MPIX_Sum_exact(comm, x[:, :, :2], axis=1).tolist()
            == [[rounded_sum(x[i, :, k]) for k in range(2)] for i in range(3)])
    assert MPIX_Sum_exact(comm, x + 1j * y) == complex(rounded_sum(x), rounded_sum(y))
    single = MPIX_Sum_exact(comm, np.array([1e30, 1, -1e30], np.float32))
    assert single == 3 and single.dtype == np.float32
    assert MPIX_Sum_exact(comm, 0.5) == 1.5
    assert np.signbit(MPIX_Sum_exact(comm, [-0.0, 1.0], where=[True, False]))
    assert not np.signbit(MPIX_Sum_exact(comm, [-0.0], where=False))

    acc = mpix.MPIX_Exact()
    acc.add(x, where=wet)
    acc.add_dot(x, np.where(wet, 0.0, 1.0))
    assert waited(comm, acc).round() == rounded_sum(x)
    assert acc.round(np.float32).dtype == np.float32

    assert refused(TypeError, MPIX_Sum_exact, comm, x, where=y)
    assert refused(TypeError, MPIX_Dot_exact, comm, x, 1j * y, dtype=np.float64)
    assert refused(TypeError, MPIX_Sum_exact, comm, x, dtype=np.float16)
    assert refused(TypeError, acc.add, 1j)
    assert refused(ValueError, MPIX_Dot_exact, comm, x, y[..., 1:])
    assert refused(ValueError, MPIX_Sum_exact, comm, x, axis=3)
    assert refused(TypeError, acc.round, np.float16)


def bfloat16():
    import ml_dtypes
    check_dtype(ml_dtypes.bfloat16)
    x = mpix.empty(3, ml_dtypes.bfloat16, comm)
    x[:] = 1 if rank else 256
    assert (allreduce(comm, x).astype(float) == 258).all()


def tensors():
    import torch
    for dtype in torch.bfloat16, torch.float16, torch.float32, torch.float64, torch.int32:
        check_ops(lambda values: torch.tensor(values, dtype=dtype), lambda x: x.tolist())
    halves = torch.full((70,), 1 if rank else 256, dtype=torch.bfloat16)
    comm.Allreduce(MPI.IN_PLACE, mpix.buffer(halves), mpix.MPIX_SUM_WIDE)
    assert (halves == 258).all()
    assert allreduce(comm, torch.tensor(float(rank), dtype=torch.bfloat16), MPIX_AVG).item() == 1

    weight = torch.nn.Parameter(torch.arange(6.0).reshape(2, 3) * rank)
    allreduce(comm, weight.T, MPIX_AVG)
    assert weight.requires_grad and weight.flatten().tolist() == list(range(6))
    assert MPIX_Sum_exact(comm, weight) == 45
    assert refused((TypeError, RuntimeError), mpix.buffer, torch.empty(2, device="meta"))

    gradient = torch.from_numpy(mpix.empty(100000, np.float32, comm)).fill_(rank)
    gc.collect()
    assert (waited(comm, gradient, MPIX_AVG) == 1).all()


run(globals())
