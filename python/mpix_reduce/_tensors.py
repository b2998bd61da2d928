"""Deals with torch's tensors without importing torch."""
import sys
from typing import Any


def is_tensor(x: object) -> bool:
    # A program that has a tensor has imported torch.
    return isinstance(x, getattr(sys.modules.get("torch"), "Tensor", ()))


def mark_changed(x: Any) -> None:
    """If x is a tensor, make autograd refuse whatever it has saved of it."""
    if is_tensor(x) and not x.is_inference():
        # Views share their version, and a write to one without elements raises it.
        x.detach().as_strided((0,), (1,)).zero_()
