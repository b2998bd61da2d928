"""Registers the back end "mpix" and the rendezvous "mpix://" with torch.distributed.

    import mpix_torch
    dist.init_process_group("mpix", init_method="mpix://")

    mpirun -n 8 avxplus run python train.py

The import does not start MPI, since a DataLoader's spawned workers import the script again.
"""
from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

HOW_TO_LAUNCH = ("Start the job with `mpirun -n N avxplus run python ...`, or with "
                 "`srun --mpi=pmix` in place of mpirun. After pip alone, leave out `avxplus run`.")

if torch.__version__ < (2, 8):
    raise ImportError(f"mpix_torch needs PyTorch 2.8 or later, not {torch.__version__}")


def _refuse_torchrun() -> None:
    if dist.is_torchelastic_launched():
        raise dist.DistBackendError(f"mpix: torchrun does not start an MPI job. {HOW_TO_LAUNCH}")


def _rendezvous(url: str, timeout: timedelta = dist.default_pg_timeout,
                **_: object) -> Iterator[tuple[dist.Store, int, int]]:
    _refuse_torchrun()
    from ._launch import rendezvous
    yield rendezvous(url, timeout)


def _create_group(request: Any, _: object) -> dist.ProcessGroup:
    _refuse_torchrun()
    from ._launch import create_group
    return create_group(request)


dist.Backend.register_backend("mpix", _create_group, extended_api=True, devices=["cpu"])
dist.register_rendezvous_handler("mpix", _rendezvous)
