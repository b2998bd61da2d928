"""Learns that Python is about to exit with an error status.

No hook tells of an uncaught SystemExit, and MPI_Finalize waits for all ranks before the status gets
out. But the interpreter reads the exception's `code` then, and no Python code is below that read.
"""
from __future__ import annotations

import ctypes
import gc
import sys
from collections.abc import Callable
from typing import NoReturn


def _exit(status: object = None, /) -> NoReturn:
    raise SystemExit(status)


def _replace_sys_exit() -> None:
    """Before Python 3.12, it may raise a bare status, for which no exception is ever made."""
    original = sys.exit
    for names in gc.get_referrers(original):
        if isinstance(names, dict):
            names.update({name: _exit for name, value in names.items() if value is original})


def on_error_status(action: Callable[[int], None]) -> None:
    members = gc.get_referents(vars(SystemExit))[0]
    member = members["code"]

    def read(error: SystemExit) -> object:
        code = member.__get__(error)
        if sys._getframe().f_back is None and code is not None:
            status = code % 256 if isinstance(code, int) else 1
            if status:
                action(status)
        return code

    members["code"] = property(read, member.__set__, member.__delete__, member.__doc__)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(SystemExit))
    if sys.version_info < (3, 12):
        _replace_sys_exit()
