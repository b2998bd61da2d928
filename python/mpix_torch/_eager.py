"""Keeps torch.compile out of methods that torch takes to be C++, and so calls while it traces."""
from __future__ import annotations

from typing import TypeVar

import torch

_Class = TypeVar("_Class", bound=type)


def eager_overrides(cls: _Class) -> _Class:
    """Applies torch.compiler.disable to each method that overrides one of the base class."""
    for name, method in list(vars(cls).items()):
        if callable(method) and not name.startswith("__") and hasattr(cls.__mro__[1], name):
            setattr(cls, name, torch.compiler.disable(method))
    return cls
