"""The store of mpix://. Our groups need none, but a Gloo group beside them does."""
from __future__ import annotations

import functools
import os
import socket
from datetime import timedelta
from typing import Any

import torch.distributed as dist
from mpi4py import MPI

# C++ holds a store without holding its Python half.
_remote_stores: list[dist.Store] = []


class _RemoteStore(dist.Store):  # type: ignore[misc]
    """Connects at its first use, so that a job that has none needs no network but MPI's."""

    def __init__(self, host: str, port: int, timeout: timedelta) -> None:
        super().__init__()
        self._connection = functools.cache(
            functools.partial(dist.TCPStore, host, port, timeout=timeout))

    def set(self, key: str, value: bytes) -> None:
        self._connection().set(key, value)

    def get(self, key: str) -> Any:
        return self._connection().get(key)

    def add(self, key: str, amount: int) -> Any:
        return self._connection().add(key, amount)

    def compare_set(self, key: str, expected: bytes, desired: bytes) -> Any:
        return self._connection().compare_set(key, expected, desired)

    def check(self, keys: list[str]) -> Any:
        return self._connection().check(keys)

    def wait(self, keys: list[str], *timeout: timedelta) -> None:
        self._connection().wait(keys, *timeout)

    def delete_key(self, key: str) -> Any:
        return self._connection().delete_key(key)

    def num_keys(self) -> Any:
        return self._connection().num_keys()

    def clone(self) -> dist.Store:
        return self._connection().clone()

    deleteKey, getNumKeys = delete_key, num_keys


def share_store(comm: MPI.Comm, timeout: timedelta) -> dist.Store:
    """Collective. Rank 0 serves it, on a port that the system picks."""
    if comm.rank == 0:
        server = dist.TCPStore("localhost", 0, is_master=True, timeout=timeout,
                               wait_for_workers=False)
        comm.bcast((socket.gethostname(), server.port))
        return server
    host, port = comm.bcast(None)
    host = "localhost" if host == socket.gethostname() else os.environ.get("MASTER_ADDR", host)
    _remote_stores.append(_RemoteStore(host, port, timeout))
    return _remote_stores[-1]
