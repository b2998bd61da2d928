"""Solves a 32 x 32 Laplacian with one of PETSc's Krylov methods and Jacobi, again and again.

Usage: mpirun -n 2 python3 laplacian.py cg|pipecg [BATCHES SOLVES_IN_A_BATCH]
Fails on a wrong answer. Prints the iterations of all solves, and the microseconds of one.
"""

from __future__ import annotations

import math
import sys
import time
from typing import Any

from petsc4py import PETSc

SIDE = 32
TOLERANCE, LARGEST_ERROR = 1e-10, 1e-7


def five_point_laplacian() -> Any:
    matrix = PETSc.Mat().createAIJ(SIDE * SIDE, nnz=(5, 2))
    for row in range(*matrix.getOwnershipRange()):
        y, x = divmod(row, SIDE)
        matrix[row, row] = 4
        for near_y, near_x in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
            if 0 <= near_y < SIDE and 0 <= near_x < SIDE:
                matrix[row, near_y * SIDE + near_x] = -1
    matrix.assemble()
    return matrix


def main(method: str, batches: int = 20, solves_in_a_batch: int = 10) -> None:
    matrix = five_point_laplacian()
    wanted, right_side = matrix.createVecs()
    wanted.setArray([1 + math.sin(row * row) for row in range(*wanted.getOwnershipRange())])
    matrix.mult(wanted, right_side)
    found = wanted.duplicate()

    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType(method)
    solver.getPC().setType("jacobi")
    solver.setTolerances(rtol=TOLERANCE)

    best, iterations = math.inf, 0
    for _ in range(batches):
        start = time.perf_counter()
        for _ in range(solves_in_a_batch):
            solver.solve(right_side, found)
            iterations += solver.getIterationNumber()
        best = min(best, (time.perf_counter() - start) / solves_in_a_batch)
        error = (found - wanted).norm(PETSc.NormType.INFINITY)
        if solver.getConvergedReason() <= 0 or not error < LARGEST_ERROR:
            sys.exit(f"FAILED: {method} is off by {error}")
    PETSc.Sys.Print(iterations, f"{1e6 * best:.1f}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 4) or sys.argv[1] not in ("cg", "pipecg"):
        sys.exit(__doc__)
    main(sys.argv[1], *map(int, sys.argv[2:]))
