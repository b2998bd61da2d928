"""Trains a small network data-parallel, averaging each layer's gradient while the next is computed.

export OPENBLAS_NUM_THREADS=1
mpirun -n 2 avxplus run python3 train.py
mpirun -n 2 python3 train.py --stock        # the same with standard MPI only
"""
from __future__ import annotations

import argparse
import hashlib
import statistics

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--stock", action="store_true", help="do without mpix_reduce")
parser.add_argument("--steps", type=int, default=200)
parser.add_argument("--width", type=int, default=512, help="of the hidden layers")
parser.add_argument("--batch", type=int, default=16, help="samples a step on each rank")
options = parser.parse_args()
comm = MPI.COMM_WORLD
if not options.stock:
    import mpix_reduce

INPUTS, OUTPUTS, LEARNING_RATE = 32, 8, np.float32(0.04)


def normal(random: np.random.Generator, rows: int, columns: int, scale: float = 1) -> Matrix:
    return (random.standard_normal((rows, columns)) * scale).astype(np.float32)


def make_bucket(weight: Matrix) -> Matrix:
    if options.stock:
        return np.empty_like(weight)
    bucket: Matrix = mpix_reduce.empty(weight.shape, weight.dtype, comm)
    return bucket


def start_average(bucket: Matrix) -> MPI.Request:
    if options.stock:
        bucket /= np.float32(comm.size)
        return comm.Iallreduce(MPI.IN_PLACE, bucket, MPI.SUM)
    request: MPI.Request = mpix_reduce.iallreduce(comm, bucket, mpix_reduce.MPIX_AVG)
    return request


def step(weights: list[Matrix], buckets: list[Matrix], x: Matrix, wanted: Matrix) -> float:
    """Take one step of gradient descent, and return this rank's loss before it."""
    inputs = [x]
    for weight in weights[:-1]:
        inputs.append(np.maximum(inputs[-1] @ weight, 0))
    error = inputs[-1] @ weights[-1] - wanted

    slope = error * (LEARNING_RATE / len(x))
    requests: list[MPI.Request] = []
    for weight, bucket, below in reversed(list(zip(weights, buckets, inputs))):
        np.matmul(below.T, slope, out=bucket)
        requests.append(start_average(bucket))
        slope = (slope @ weight.T) * (below > 0)
    MPI.Request.Waitall(requests)
    for weight, bucket in zip(weights, buckets):
        weight -= bucket
    return float(np.mean(error**2))


def main() -> None:
    common, own = np.random.default_rng(0), np.random.default_rng(1 + comm.rank)
    widths = [INPUTS, options.width, options.width, options.width, OUTPUTS]
    weights = [normal(common, rows, columns, rows**-0.5)
               for rows, columns in zip(widths, widths[1:])]
    buckets = [make_bucket(weight) for weight in weights]
    teacher = normal(common, INPUTS, OUTPUTS, INPUTS**-0.5)

    losses, seconds = [], []
    for _ in range(options.steps):
        x = normal(own, options.batch, INPUTS)
        start = MPI.Wtime()
        losses.append(step(weights, buckets, x, np.tanh(x @ teacher)))
        seconds.append(MPI.Wtime() - start)

    first, last = (comm.allreduce(statistics.mean(part)) / comm.size
                   for part in (losses[:10], losses[-10:]))
    digests = comm.allgather(hashlib.sha256(b"".join(w.tobytes() for w in weights)).hexdigest())
    if comm.rank == 0:
        print(f"loss {first:.4f} -> {last:.4f}")
        print(f"distinct copies of the weights: {len(set(digests))}")
        print(f"median step: {1e3 * statistics.median(seconds):.3f} ms")


main()
