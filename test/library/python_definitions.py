"""Every op gives the result that the manual defines, with the components or without."""
import itertools
from fractions import Fraction

import numpy as np
from mpi4py import MPI

from mpix_reduce import MPIX_AVG, allreduce
from python_common import comm, rank, refused, run, waited, waited_by_mpi


def every_triple(values, dtype):
    """A column for each way of dealing the values to the ranks."""
    return np.array([*itertools.product(values, repeat=3)], dtype).T.copy()


def same(got, expected):
    """Only a NaN's sign and payload are free."""
    if got.dtype.kind in "iuc":
        return np.array_equal(got, expected)
    got, expected = (x.astype(np.promote_types(x.dtype, np.float32)) for x in (got, expected))
    numbers = ~np.isnan(expected)
    return (np.array_equal(got, expected, equal_nan=True)
            and np.array_equal(np.signbit(got[numbers]), np.signbit(expected[numbers])))


def expect(inputs, op, expected):
    expected = np.array(expected, inputs.dtype)
    for reduce in allreduce, waited, waited_by_mpi:
        x, out = inputs[rank].copy(), np.empty_like(expected)
        assert same(reduce(comm, x, op, out=out), expected) and same(x, inputs[rank]), inputs.dtype
        assert same(reduce(comm, x, op), expected), inputs.dtype


def integers():
    for dtype in np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        inputs = every_triple([low, low + 1, high // 2 + 1, high, 0, 1, 100, low // 3], dtype)
        columns = inputs.T.tolist()
        expect(inputs, MPI.SUM, [(sum(c) - low) % (high - low + 1) + low for c in columns])
        expect(inputs, MPI.PROD, inputs.prod(0, dtype))
        expect(inputs, MPIX_AVG, [int(Fraction(sum(c), 3)) for c in columns])
        expect(inputs, MPI.MAX, [*map(max, columns)])
        expect(inputs, MPI.MIN, [*map(min, columns)])


def check_extremes(dtype):
    inputs = every_triple([-np.inf, -2, -0.0, 0.0, 2**-24, 1, np.inf, np.nan, -np.nan], dtype)
    for op, choose in (MPI.MAX, max), (MPI.MIN, min):
        expect(inputs, op, [np.nan if np.isnan(c).any() else
                            choose(c, key=lambda x: (x, not np.signbit(x)))
                            for c in inputs.T.astype(float)])


def check_short_sums(dtype, large, greatest):
    """In any order a float holds these sums, and the type would round them twice."""
    inputs = np.hstack([every_triple([large, 1, 3, -0.0, -large, np.inf, -np.inf, np.nan], dtype),
                        every_triple([greatest, -greatest], dtype)])
    with np.errstate(all="ignore"):
        floats = inputs.astype(np.float32)
        sums = floats[0] + floats[1] + floats[2]
        expect(inputs, MPI.SUM, sums)
        expect(inputs, MPIX_AVG, sums / np.float32(3))


def floats():
    for dtype in np.float16, np.float32, np.float64, np.longdouble:
        check_extremes(dtype)
    check_short_sums(np.float16, 2048, 65504)
    for dtype in np.float32, np.float64, np.longdouble:
        inputs = every_triple([1, 4, 49, -7, np.inf], dtype)
        expect(inputs, MPIX_AVG, inputs.sum(0) / dtype(3))
    inputs = every_triple([1 + 4j, -7j, complex(np.inf, 1)], np.complex64)
    expect(inputs, MPIX_AVG, (inputs.sum(0).view(np.float32) / np.float32(3)).view(np.complex64))
    assert refused(MPI.Exception, allreduce, comm, inputs, MPI.MAX)

    inter = comm.Split(rank > 0).Create_intercomm(0, comm, 0 if rank else 1)
    for reduce in allreduce, waited:
        x = np.array([[7, 1, 4][rank]], np.float16)
        assert reduce(inter, x, MPIX_AVG) == (7 if rank else 2.5)


def bfloat16():
    import ml_dtypes
    check_extremes(ml_dtypes.bfloat16)
    check_short_sums(ml_dtypes.bfloat16, 256, 2.0**120)


run(globals())
