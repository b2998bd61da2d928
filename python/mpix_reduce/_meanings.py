"""Refuses arrays that mean more than their numbers, since a reduction would drop the rest.

They are known by their attributes, so no package of theirs is imported.
"""
from __future__ import annotations

from typing import Any

import numpy as np

_PLAIN = {np.ndarray, int, float, bool, complex, np.float32, np.float64}


def _has_units(x: Any) -> bool:
    return getattr(x, "unit", None) is not None or getattr(x, "units", None) is not None


def _hides_elements(x: Any) -> bool:
    mask = getattr(x, "mask", None)
    if isinstance(mask, (np.ndarray, np.bool_)):
        return bool(mask.any())
    return hasattr(x, "get_mask")  # torch's MaskedTensor


def _has_labels(x: Any) -> bool:
    """As xarray, pandas and torch name dimensions."""
    return (isinstance(getattr(x, "dims", None), tuple) or hasattr(x, "iloc")
            or any(getattr(x, "names", None) or ()))


def require_plain(x: Any, labels_matter: bool = True) -> None:
    """Labels do not matter where all elements of one array are summed."""
    if type(x) in _PLAIN:
        return
    if isinstance(x, (list, tuple)):
        if not _PLAIN.issuperset(map(type, x)):
            for item in x:
                require_plain(item, labels_matter)
        return
    kind = type(x).__name__
    if _has_units(x):
        raise TypeError(f"the units of this {kind} would be ignored. Convert it to one unit on "
                        "all ranks, and pass its plain numbers.")
    if _hides_elements(x):
        raise TypeError(f"the mask of this {kind} would be ignored. Pass it with the masked "
                        "elements filled in, or to an exact sum with where=.")
    if labels_matter and _has_labels(x):
        raise TypeError(f"the named dimensions of this {kind} would be ignored. Line them up, "
                        "and pass plain arrays.")
    # These wrap another array, which may have a meaning of its own.
    if isinstance(x, np.ma.MaskedArray) or isinstance(getattr(x, "dims", None), tuple):
        require_plain(x.data)
