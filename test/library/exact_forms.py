"""dtype=, mixed types and complex dot products from Python, against MPFR, on any MPI.

Every rank draws all the data, and owns a slab of it. Usage: exact_forms.py ORACLE_LIBRARY
"""
import ctypes
import hashlib
import itertools
import math
import random
import sys

import numpy as np
from mpi4py import MPI

import mpix_reduce as mpix

comm = MPI.COMM_WORLD
oracle = ctypes.CDLL(sys.argv[1])
digest = hashlib.sha256()
SHAPE = (5, 6, 70)
random.seed(1)  # numpy's generators may change between its releases


def draw():
    return np.reshape([math.ldexp(random.random() - 0.4, int(20 * random.random()))
                       for _ in range(math.prod(SHAPE))], SHAPE)


def joined(real, imaginary, dtype):
    z = real.astype(dtype)
    z.imag = imaginary
    return z


def true_part(products, where, axes, dtype):
    def by_field(arrays):
        stacked = np.stack([np.broadcast_to(a, SHAPE) for a in arrays], -1)
        return np.ascontiguousarray(np.moveaxis(stacked, axes, range(-len(axes), 0)))

    x, y = (by_field(factors).astype(np.float64) for factors in zip(*products))
    keep = by_field([where] * len(products))
    sums = np.empty(x.shape[:-len(axes) - 1])
    oracle.oracle_sums(sums.size, x.size // sums.size,
                       *(ctypes.c_void_p(a.ctypes.data) for a in (x, y, keep)),
                       int(np.finfo(dtype).bits == 32), ctypes.c_void_p(sums.ctypes.data))
    return sums


def truth(x, y, where, axes, dtype):
    has_b, has_d = np.iscomplexobj(x), np.iscomplexobj(y)
    real = true_part([(x.real, y.real)] + [(-x.imag, y.imag)] * (has_b and has_d),
                     where, axes, dtype)
    if not (has_b or has_d):
        return real.astype(dtype)
    imaginary = true_part([(x.real, y.imag)] * has_d + [(x.imag, y.real)] * has_b,
                          where, axes, dtype)
    return joined(real, imaginary, dtype)


def mine(array, axis):
    """With more than one rank, the first has nothing."""
    slabs = np.array_split(np.broadcast_to(array, SHAPE), max(comm.size - 1, 1), axis)
    return slabs[comm.rank - 1] if comm.rank or comm.size == 1 else slabs[0].take([], axis)


def check(function, arrays, axes, where, dtype):
    got = function(comm, *(mine(a, axes[0]) for a in arrays), axis=axes, dtype=dtype,
                   where=None if where is None else mine(where, axes[0]))
    x = arrays[0].conj() if function is mpix.MPIX_Dotc_exact else arrays[0]
    y = arrays[1] if arrays[1:] else np.ones(1)
    expected = truth(x, y, True if where is None else where, axes,
                     dtype or np.result_type(*arrays))
    assert got.dtype == expected.dtype and got.tobytes() == expected.tobytes(), (
        function.__name__, [a.dtype for a in arrays], axes, dtype)
    digest.update(got.tobytes())


t, w, wet = draw(), draw(), draw() > 0
s = t.astype(np.float32)
t[:2, :2, :2] = [[[1e300, 1e-300], [-1e300, 3]], [[-1e300, 1e-290], [1e300, 1e-310]]]
t[3, 3, 9], t[2, 4, 11], t[:, :, 20] = np.nan, np.inf, -0.0
s[4, 2, 3:5], s[1, 1, 30], wet[1, 1, 30], wet[:, :, 40] = (1e38, 1e-44), np.nan, False, False
z, u = joined(w, t, np.complex128), joined(s, w, np.complex64)

for axes, where in itertools.product([(0,), (1,), (2,), (0, 1), (2, 0), (0, 1, 2)], [None, wet]):
    check(mpix.MPIX_Sum_exact, [np.asfortranarray(t)], axes, where, None)
    check(mpix.MPIX_Sum_exact, [s], axes, where, np.float64)
    check(mpix.MPIX_Sum_exact, [t[::-1]], axes, where, np.float32)
    check(mpix.MPIX_Sum_exact, [u], axes, where, np.complex128)
    check(mpix.MPIX_Dot_exact, [s, w[0]], axes, where, None)
    check(mpix.MPIX_Dot_exact, [s, s[:, ::-1]], axes, where, np.float64)
    check(mpix.MPIX_Dot_exact, [t, s], axes, where, np.float32)
    for function in mpix.MPIX_Dot_exact, mpix.MPIX_Dotc_exact:
        for pair in (z, z[::-1]), (u, u[::-1]), (u, w), (s, z):
            check(function, pair, axes, where, None)

acc = mpix.MPIX_Exact()
acc.add_dot(mine(s, 0), mine(w, 0), where=mine(wet, 0))
assert mpix.allreduce(comm, acc).round() == truth(s, w, wet, (0, 1, 2), np.float64)
sys.stdout.write(f"digest {digest.hexdigest()[:16]} by {mpix.MPIX_Exact_flavor()}\n")
