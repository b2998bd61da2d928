"""Recognizes torch's tensors without importing torch."""
import sys


def is_tensor(x: object) -> bool:
    # A program that has a tensor has imported torch.
    return isinstance(x, getattr(sys.modules.get("torch"), "Tensor", ()))
