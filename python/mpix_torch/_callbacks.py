"""Runs the callbacks of our futures, so that the collectives that they make pair up.

Futures complete in any order, and at any point of the program. So a callback's collectives travel
apart from the program's, and wait until every callback that was attached before it has returned.
That is the order that they would have if each callback ran as soon as it was attached.
"""
from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
import torch.distributed as dist
from torch.futures import Future

_Callback = Callable[[Any], Any]

# A callback may wait for any other, so each has a thread. Idle ones are used again.
_threads = ThreadPoolExecutor(1 << 16, "mpix_torch callback")
_ordered_futures: weakref.WeakSet[Any] = weakref.WeakSet()
_unfinished: list[object] = []  # a ticket for each callback, in their order
_changed = threading.Condition()


class _Running(threading.local):
    ticket: object = None


_running = _Running()


def call_soon(function: Callable[[], object]) -> None:
    try:
        _threads.submit(function)
    except RuntimeError:  # Python is exiting
        function()


def order_callbacks_of(future: Any) -> None:
    _ordered_futures.add(future)


def is_in_callback() -> bool:
    return _running.ticket is not None


def await_turn(call: str, seconds: float) -> None:
    with _changed:
        if not _changed.wait_for(lambda: _unfinished[0] is _running.ticket, seconds):
            raise dist.DistBackendError(f"mpix: {call} in a callback timed out, waiting for the "
                                        "callbacks that were attached before it to return")


def _new_ticket() -> object:
    """A callback that another attaches comes before the rest of that other."""
    ticket = object()
    with _changed:
        place = _unfinished.index(_running.ticket) if is_in_callback() else len(_unfinished)
        _unfinished.insert(place, ticket)
    return ticket


def _run(ticket: object, callback: _Callback, future: Any) -> Any:
    outer, _running.ticket = _running.ticket, ticket
    try:
        return callback(future)
    finally:
        _running.ticket = outer
        with _changed:
            _unfinished.remove(ticket)
            _changed.notify_all()


_torch_then = torch._C.Future.then
_torch_add_done_callback = torch._C.Future.add_done_callback
_torch_collect_all = torch._C._collect_all


def _attach(attach: Callable[[Any, _Callback], Any], future: Any, callback: _Callback) -> Any:
    if future not in _ordered_futures:
        return attach(future, callback)
    ticket, gate = _new_ticket(), Future()
    following = attach(gate, lambda _: _run(ticket, callback, future))
    if future.done():
        gate.set_result(None)
    else:
        _torch_add_done_callback(future, lambda _: call_soon(lambda: gate.set_result(None)))
    if following is not None:
        order_callbacks_of(following)
    return following


def _then(future: Any, callback: _Callback) -> Any:
    return _attach(_torch_then, future, callback)


def _add_done_callback(future: Any, callback: _Callback) -> None:
    _attach(_torch_add_done_callback, future, callback)


def _collect_all(futures: Sequence[Any]) -> Any:
    collected = _torch_collect_all(futures)
    if futures and all(future in _ordered_futures for future in futures):
        order_callbacks_of(collected)
    return collected


# torch makes each future of a chain itself, so a subclass would reach only the first.
torch._C.Future.then = _then
torch._C.Future.add_done_callback = _add_done_callback
torch._C._collect_all = _collect_all
