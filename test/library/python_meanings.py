"""Masks, names, units and uncommon dtypes are honoured or refused."""
from fractions import Fraction

import numpy as np
from mpi4py import MPI

import mpix_reduce as mpix
from mpix_reduce import MPIX_AVG, MPIX_Dot_exact, MPIX_Exact, MPIX_Sum_exact, allreduce
from python_common import comm, rank, refused, run, waited


def is_refused_everywhere(x, plain):
    """In each place that takes an array."""
    return all([refused(TypeError, MPIX_Dot_exact, comm, x, plain),
                refused(TypeError, MPIX_Dot_exact, comm, plain, x),
                refused(TypeError, MPIX_Sum_exact, comm, x, axis=0),
                refused(TypeError, MPIX_Exact().add_dot, plain, x),
                refused(TypeError, allreduce, comm, x), refused(TypeError, waited, comm, x),
                refused(TypeError, allreduce, comm, plain, out=x),
                refused(TypeError, mpix.buffer, x)])


def numpy_masks():
    t = np.ma.masked_equal([[1.0, 1e20, 3], [1e20, 1e20, 6]], 1e20)
    w = np.ma.masked_invalid([2.0, 1, np.nan])
    assert MPIX_Sum_exact(comm, t) == 30
    assert MPIX_Sum_exact(comm, t.T, axis=1).tolist() == [3, 0, 27]
    assert MPIX_Sum_exact(comm, t, where=t > 2) == 27
    assert MPIX_Sum_exact(comm, t.data, where=np.ma.array([True] * 3, mask=[0, 1, 0]),
                          axis=1).tolist() == [12, 3e20]
    assert MPIX_Dot_exact(comm, t, w) == MPIX_Dot_exact(comm, w, t) == 6
    assert MPIX_Sum_exact(comm, t if rank else np.ones(2)) == 22
    assert MPIX_Sum_exact(comm, np.ma.masked if rank else 2.5) == 2.5
    assert MPIX_Sum_exact(comm, t.astype(">f4")) == 30
    acc = MPIX_Exact()
    acc.add(t)
    assert acc.round() == 10

    assert refused(TypeError, MPIX_Sum_exact, comm, [t[0], t[1]])
    assert refused(TypeError, MPIX_Sum_exact, comm, [[1.0, np.ma.masked]])
    for reduce in allreduce, waited:
        assert refused(TypeError, reduce, comm, t) and t.data[0, 0] == 1
        assert refused(TypeError, reduce, comm, t.data.copy(), out=t)
        assert reduce(comm, np.ma.ones(2)).tolist() == [3, 3]  # as netCDF gives every variable
    assert refused(TypeError, mpix.buffer, t)


def astropy_arrays():
    from astropy import units
    from astropy.utils.masked import Masked
    plain = np.ones(3)
    masked = Masked(np.array([1.0, 1e20, 3]), mask=[False, True, False])
    assert is_refused_everywhere(masked, plain) and refused(TypeError, MPIX_Sum_exact, comm, masked)
    length = plain * (units.m if rank else units.km)
    assert is_refused_everywhere(length, plain)
    for x in length, length[0], list(length), np.ma.array(length, mask=[0, 1, 0]):
        assert refused(TypeError, MPIX_Sum_exact, comm, x)
    assert refused(TypeError, allreduce, comm, 1 * (units.m if rank else units.km))
    assert refused(TypeError, MPIX_Exact().__add__, length[0])


def pint_quantities():
    import pint
    length = pint.Quantity(np.ones(3), "m" if rank else "km")
    assert is_refused_everywhere(length, np.ones(3))
    for x in length, length[0]:
        assert refused(TypeError, MPIX_Sum_exact, comm, x)


def named_dimensions():
    import pandas
    import xarray
    grid = np.arange(9.0).reshape(3, 3)
    t, w = xarray.DataArray(grid, dims=["lat", "lon"]), xarray.DataArray(grid[0], dims=["lat"])
    assert refused(TypeError, MPIX_Dot_exact, comm, t, w)
    assert refused(TypeError, MPIX_Sum_exact, comm, grid, where=w > 0)
    assert refused(TypeError, MPIX_Sum_exact, comm, t.assign_attrs(units="km"))
    for labelled in t, t.variable, pandas.DataFrame(grid):
        assert is_refused_everywhere(labelled, grid)
        assert MPIX_Sum_exact(comm, labelled) == 108


def exact_dtypes():
    for name in ">f4", ">f8", ">c8", ">c16":
        total = MPIX_Sum_exact(comm, np.array([1e30, 1.5, -1e30], name))
        assert total == 4.5 and total.dtype == np.dtype(name).newbyteorder("=")
    for name in "?", "i1", "u1", ">i2", "u2", "i4", ">u4", "i8", ">i8", "u8", "f2", ">f2":
        ones = np.ones((2, 1000), name)
        total = MPIX_Sum_exact(comm, ones)
        assert total == 6000 and total.dtype == np.float64
        assert MPIX_Dot_exact(comm, np.full(1000, 0.5), ones, axis=1).tolist() == [1500] * 2
    assert MPIX_Sum_exact(comm, np.array([65504, 2**-24], "f2")) == 3 * (65504 + 2**-24)
    assert MPIX_Dot_exact(comm, np.float32([0.5]), np.int8([3])).dtype == np.float32
    assert MPIX_Sum_exact(comm, [1, 2], dtype=np.float32).dtype == np.float32

    # No double holds these integers.
    large = np.array([[2**62 + 1, -2**63], [-2**62, 2**63 - 1]])
    assert MPIX_Sum_exact(comm, large, axis=0).tolist() == [3, -3]
    assert MPIX_Sum_exact(comm, large.astype(">i8"), where=[True, False]) == 3
    assert MPIX_Sum_exact(comm, [2**60 + 1, -2**60, 0][rank]) == 1
    assert MPIX_Dot_exact(comm, np.array([2**64 - 1, 2**64 - 4], "u8"), [1, -1]) == 9
    a, b = [2**62 + 1, 2**62], [2**62 - 1, -2**62]
    assert MPIX_Dot_exact(comm, a, b) == -3
    assert MPIX_Dot_exact(comm, 0.1, large[0]) == float(3 * Fraction(0.1) * (1 - 2**62))

    for name in np.longdouble, "m8[s]", "S3", object, "f4,f4":
        assert refused(TypeError, MPIX_Sum_exact, comm, np.ones(2, name))
    for name in "m8[s]", "M8[s]", "S1", "U1", "V4", "f4,f4":
        assert refused(TypeError, allreduce, comm, np.zeros(2, name))


def accumulators():
    large, small = MPIX_Exact(), MPIX_Exact()
    large.add([1e300, 1.0])
    small.add(-1e300)
    assert (large + small).round() == 1 and large.round() == 1e300 and small.round() == -1e300
    assert sum([large, small, large, small]).round() == 2
    assert (np.float64(0.5) + large + -1e300 + 2).round() == 3.5
    same = large
    large += small
    large += large
    assert same is large and allreduce(comm, large).round() == 6
    assert refused(TypeError, large.__add__, np.ones(2)) and refused(TypeError, large.__add__, 1j)


def float8():
    import ml_dtypes
    formats = [getattr(ml_dtypes, name) for name in dir(ml_dtypes)
               if name.startswith("float8_") and name != "float8_e8m0fnu"]
    assert ml_dtypes.float8_e4m3fnuz in formats and ml_dtypes.float8_e5m2 in formats
    for dtype in formats:
        codes = np.arange(256, dtype=np.uint8).view(dtype)
        every = [np.roll(codes, shift) for shift in (0, 1, 131)]
        floats = np.array(every, np.float32)
        floats[:, ~(abs(floats) < 64).all(0) | (abs(floats) < 2**-6).any(0)] = 1.5
        mine = floats[rank].astype(dtype)
        for reduce in allreduce, waited:
            for op, exact in [(MPI.SUM, floats.sum(0)), (MPIX_AVG, floats.sum(0) / np.float32(3)),
                              (MPI.PROD, floats.prod(0)), (MPI.MAX, floats.max(0))]:
                x, out = mine.copy(), np.empty(512, dtype)[::2]
                assert reduce(comm, x, op, out=out) is out and reduce(comm, x, op) is x
                assert x.tobytes() == out.tobytes() == exact.astype(dtype).tobytes(), (dtype, op)
            one_and_a_half = dtype(1.5 * (rank < 2))
            assert reduce(comm, np.array([one_and_a_half])).astype(float) == 3
            total = reduce(comm, one_and_a_half)
            assert type(total) is dtype and float(total) == 3
        assert MPIX_Sum_exact(comm, mine) == floats.astype(float).sum()
        assert refused(TypeError, mpix.buffer, mine)
    unlike = np.ones(2, ml_dtypes.float8_e5m2 if rank else ml_dtypes.float8_e4m3fn)
    assert refused(MPI.Exception, allreduce, comm, unlike)
    for name in "int4", "uint4", "float4_e2m1fn", "float6_e2m3fn":
        assert refused(TypeError, allreduce, comm, np.ones(2, getattr(ml_dtypes, name)))


def torch_tensors():
    import torch
    for dtype in torch.bfloat16, torch.float16, torch.int64:
        assert MPIX_Sum_exact(comm, torch.tensor([256.0, 1]).to(dtype)) == 771
    masked = torch.masked.masked_tensor(torch.ones(2), torch.tensor([True, False]))
    assert is_refused_everywhere(masked, np.ones(2, np.float32))


def torch_float8():
    import torch
    x = torch.tensor([1.5 * (rank < 2)]).to(torch.float8_e4m3fnuz)
    assert MPIX_Sum_exact(comm, x) == 3 and waited(comm, x) is x and x.float() == 3


run(globals())
