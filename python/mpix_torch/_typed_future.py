"""A future whose value is a list of tensors to C++ too, as DDP's built-in FP16 hook demands.

A future that Python makes holds a Python object. Only TorchScript can make one of another type.
"""
from __future__ import annotations

import functools
from typing import Any

import torch
from torch import Tensor
from torch.futures import Future

_SOURCE = """
def wait_for(done: Future[Any], tensors: List[Tensor]) -> List[Tensor]:
    torch.jit.wait(done)
    return tensors

def follow(done: Future[Any], tensors: List[Tensor]) -> Future[List[Tensor]]:
    return torch.jit.fork(wait_for, done, tensors)
"""


@functools.cache
def _compiled() -> Any:
    unit = torch._C.CompilationUnit()
    unit.define(_SOURCE, {"torch": torch}.get)
    return unit


def as_list_of_tensors(future: Future[list[Tensor]], tensors: list[Tensor]) -> Any:
    return _compiled().follow(future, tensors)
