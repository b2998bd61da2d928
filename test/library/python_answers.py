"""Python's allreduce gives Python's answer, on three ranks. The arguments name scenarios."""
import enum
import functools
import itertools
import math
import operator

import numpy as np
from mpi4py import MPI

import mpix_reduce as mpix
from mpix_reduce import MPIX_AVG, allreduce, iallreduce
from python_common import comm, polled, rank, refused, run, waited, waited_by_mpi


def expect(numbers, op, expected):
    for reduce in allreduce, waited:
        result = reduce(comm, numbers[rank], op)
        assert type(result) is type(expected) and repr(result) == repr(expected), (
            numbers, result, expected)


def mixed():
    expect([sum([1.5] * r) for r in range(3)], MPI.SUM, 4.5)
    kinds = [True, 7, -1.5, 2j, np.int32(5), np.float32(0.25), np.float64(3), np.complex64(1j)]
    for a, b in itertools.product(kinds, repeat=2):
        for numbers in [a, b, 2], [a, a, b]:
            first = int(a) if a is True else a
            total = first + numbers[1] + numbers[2]
            expect(numbers, MPI.SUM, total)
            expect(numbers, MPI.PROD, first * numbers[1] * numbers[2])
            average = allreduce(comm, numbers[rank], MPIX_AVG)
            assert abs(average - total / 3) < 1e-6, (numbers, average)
            if not np.iscomplexobj(numbers):
                expect(numbers, MPI.MAX, max(numbers))
                expect(numbers, mpix.MPIX_MIN, min(numbers))
    expect([0, 2.5, True], MPI.LAND, False)
    expect([0, 2.5, False], MPI.LOR, True)
    expect([3, 2.5, True], MPI.LXOR, True)
    expect([True, 6, 8], MPI.BOR, 15)
    expect([np.True_] * 3, MPI.SUM, np.int64(3))
    expect([np.int8(100), np.int8(100), np.int8(101)], MPIX_AVG, np.float64(301 / 3))
    expect([np.float16(2048), np.float16(1), np.float16(1)], MPI.SUM, np.float16(2050))
    expect([np.float16(1), np.float32(2**-20), np.float16(0)], MPI.SUM, np.float32(1 + 2**-20))
    expect([1, math.nan, 2.0], MPI.MAX, math.nan)
    expect([0.0, -0.0, 0], MPI.MIN, -0.0)
    expect([enum.IntEnum("Own", "ONE").ONE, 1, 1], MPI.SUM, 3)

    out = np.empty(())
    assert allreduce(comm, [0, 1.5, True][rank], out=out) is out and out == 2.5
    assert refused(ValueError, allreduce, comm, 1.5, out=np.empty((), int))
    assert refused(OverflowError, allreduce, comm, 300, out=np.empty((), np.uint8))

    # One rank's number is at fault, and all hear of it.
    for reduce in allreduce, waited:
        assert refused(TypeError, reduce, comm, [1, 2, 1j][rank], MPI.MAX)
        assert refused(TypeError, reduce, comm, [1, 2.0, 3][rank], MPI.BAND)
        assert refused(OverflowError, reduce, comm, [1.0, 10**400, 3][rank])
        assert refused(ValueError, reduce, comm, 1, [MPI.SUM, MPI.SUM, MPI.MAX][rank])
    assert allreduce(MPI.COMM_SELF, 3, MPIX_AVG) == 3.0

    inter = comm.Split(rank > 0).Create_intercomm(0, comm, 0 if rank else 1)
    assert allreduce(inter, [7, 1, 2.5][rank], MPIX_AVG) == (7 if rank else 1.75)


def large_ints():
    for numbers in ([2**53, 1, 2], [2**62] * 3, [2**63, -1, True], [-10**400, 10**400 + 1, 7]):
        expect(numbers, MPI.SUM, sum(numbers))
        expect(numbers, MPI.PROD, math.prod(numbers))
        expect(numbers, MPIX_AVG, sum(numbers) / 3)
        expect(numbers, MPI.BXOR, functools.reduce(operator.xor, numbers))
    expect([2.0**53, 2**53 + 1, np.float64(2**53)], MPI.MAX, 2**53 + 1)
    expect([np.int64(1), 2**63, 2**70], MPI.SUM, 2**70 + 2**63 + 1)
    assert waited(comm, 10**4299 + rank) == 3 * 10**4299 + 3
    huge = [1, 2**100000, 1][rank]
    assert allreduce(comm, huge) == 2**100000 + 2
    assert refused(OverflowError, waited, comm, huge)


def user_op():
    def append_digit(left, right, datatype):
        dtype = np.float64 if datatype == MPI.DOUBLE else np.int64
        a, b = np.frombuffer(left, dtype), np.frombuffer(right, dtype)
        b += 10 * a

    op = MPI.Op.Create(append_digit, commute=False)
    expect([1, 2, 3], op, 123)
    expect([1, 2.5, True], op, 126.0)


def check_bools(make):
    mine = [rank < n for n in range(4)]
    some, every, odd = [False, True, True, True], [False, False, False, True], [False, True] * 2
    for op, expected in [(MPI.SUM, some), (MPI.MAX, some), (MPI.BOR, some), (MPI.LOR, some),
                         (MPI.PROD, every), (MPI.MIN, every), (MPI.BAND, every), (MPI.BXOR, odd)]:
        for reduce in allreduce, waited:
            assert reduce(comm, make(mine), op).tolist() == expected
    assert refused(MPI.Exception, allreduce, comm, make(mine), MPIX_AVG)


def bools():
    check_bools(np.array)


def layouts():
    grid = np.arange(60000.0).reshape(20, 30, 100)
    for reduce in allreduce, waited, waited_by_mpi, polled:
        x = [grid.copy(), grid.copy(order="F"), grid[::-1].copy()[::-1]][rank]
        assert reduce(comm, x) is x and (x == 3 * grid).all()
        x = grid.copy()
        reduce(comm, x[:, ::2])
        assert (x[:, ::2] == 3 * grid[:, ::2]).all() and (x[:, 1::2] == grid[:, 1::2]).all()
        assert (reduce(comm, grid, out=np.empty_like(grid, order="F")) == 3 * grid).all()
        unaligned = np.zeros(33, np.uint8)[1:].view(np.float64)
        unaligned[:] = rank
        assert (reduce(comm, unaligned) == 3).all()

    # The first rank's call returns although the others start theirs only afterwards.
    x = grid.copy(order="F")
    if rank:
        comm.recv(source=0)
    request = iallreduce(comm, x)
    if rank == 0:
        assert not request.Test()
        for other in 1, 2:
            comm.send(None, other)
    assert (request.wait() == 3 * grid).all()


def tell_of_formats(reduce):
    """Ranks that get no error may be left waiting, so one that does ends the job."""
    try:
        reduce()
    except MPI.Exception as error:
        if error.Get_error_class() in (MPI.ERR_TRUNCATE, MPI.ERR_TYPE):
            print("the formats differ", flush=True)
        comm.Abort(1)


def formats():
    halves = np.ones(4, np.uint16), mpix.MPIX_FLOAT16 if rank else mpix.MPIX_BFLOAT16
    tell_of_formats(lambda: comm.Allreduce(MPI.IN_PLACE, halves, mpix.MPIX_SUM_WIDE))


def tensor_formats():
    import torch
    halves = torch.ones(4, dtype=torch.float16 if rank else torch.bfloat16)
    tell_of_formats(lambda: allreduce(comm, halves))


def tensors():
    import torch
    check_bools(torch.tensor)
    images = torch.arange(120.0).reshape(2, 3, 4, 5)
    for reduce in allreduce, waited, waited_by_mpi:
        for dtype in torch.float32, torch.bfloat16:
            x = images.to(dtype, memory_format=torch.channels_last if rank else
                          torch.contiguous_format, copy=True)
            assert torch.equal(reduce(comm, x, MPIX_AVG).float(), images)
    x = images.contiguous(memory_format=torch.channels_last)
    mpix.MPIX_Op_identity(x, MPI.PROD)
    assert (x == 1).all()
    with torch.inference_mode():
        x = torch.ones(2)
    assert allreduce(comm, x).tolist() == [3, 3]


def autograd():
    import torch
    for change in (lambda x: allreduce(comm, x), lambda x: waited(comm, x),
                   lambda x: waited_by_mpi(comm, x[::2]),
                   lambda x: allreduce(comm, torch.ones(4), out=x),
                   lambda x: mpix.MPIX_Op_identity(x, MPI.SUM)):
        saved = torch.ones(4, requires_grad=True).exp()
        loss = saved.sum()
        change(saved)
        try:
            loss.backward()
        except RuntimeError as error:
            assert "modified by an inplace operation" in str(error)
        else:
            raise AssertionError("backward used a tensor that was changed")

    weight = torch.zeros(4, requires_grad=True)
    saved = weight.exp()
    allreduce(comm, saved, out=torch.empty(4))
    saved.sum().backward()
    assert weight.grad.tolist() == [1] * 4


run(globals())
