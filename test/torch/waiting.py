"""Asynchronous calls, idling and time limits, on two ranks or more."""
import functools
import threading
import time
from datetime import timedelta
from unittest import mock

import torch
import torch.distributed as dist
from mpi4py import MPI

from common import join, raises, run

rank, size = join()
last = size - 1


def after_rank_0(start):
    """The others start only once rank 0's start has returned."""
    if rank:
        MPI.COMM_WORLD.recv(source=0)
    started = start()
    if rank == 0:
        assert not started.is_completed()
        for other in range(1, size):
            MPI.COMM_WORLD.send(None, other)
    return started


def futures():
    for count in 1, 2000000:
        x, done = torch.ones(count), threading.Event()
        work = after_rank_0(lambda: dist.all_reduce(x, async_op=True))
        future = work.get_future().then(lambda f: (f.value()[0].min().item(), done.set()))
        assert done.wait(60), "the future needs the caller's help"
        assert future.wait()[0] == size and work.is_completed()

    # As PowerSGD's hook does: a callback waits for another call's future.
    def again(future):
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()[0]

    work = after_rank_0(lambda: dist.all_reduce(torch.ones(100000), async_op=True))
    assert (work.get_future().then(again).wait() == size**2).all()


def callbacks_pair_up():
    """Each rank's futures complete at other times, and each call has a sum of its own."""
    def reduce(value):
        def callback(_):
            time.sleep(0.002 * ((value + rank) % 3))
            dist.all_reduce(x := torch.tensor(value))
            assert x == size * value
        return callback

    def nesting(value):
        def callback(future):
            inner = dist.all_reduce(torch.ones(1), async_op=True).get_future().then(reduce(value))
            reduce(value + 1)(future)
            inner.wait()
        return callback

    followers = []
    for value in range(0, 300, 10):
        future = dist.all_reduce(torch.ones(1 + value % 3 * 100000), async_op=True).get_future()
        time.sleep(0.002 * ((value + rank) % 2))
        first = future.then(reduce(value))
        future.add_done_callback(reduce(value + 1))
        followers += [first, first.then(nesting(value + 2)),
                      torch.futures.collect_all([future, first]).then(reduce(value + 4))]
        reduce(value + 5)(None)
    torch.futures.wait_all(followers)


def late_rank():
    """A call that waits runs Python only now and then, and uses little CPU."""
    for is_async in True, False:
        x = torch.ones(6 << 20)
        dist.barrier()
        if rank == last:
            time.sleep(1)
        polls, cpu = count_polls(), time.process_time()
        work = dist.all_reduce(x, async_op=is_async)
        if rank != last and is_async:
            time.sleep(0.8)
        if rank != last:
            print(f"{count_polls() - polls} polls and {time.process_time() - cpu:.3f} s of CPU")
            assert count_polls() - polls < 100 and time.process_time() - cpu < 0.3
        assert (not is_async or work.wait()) and (x == size).all()


@functools.cache
def spy_on_polls():
    from mpix_torch._work import Work
    spy = mock.patch.object(Work, "poll", autospec=True, side_effect=Work.poll)
    return spy.start()


def count_polls():
    return spy_on_polls().call_count


def any_order():
    groups = [dist.new_group() for _ in range(3)]
    tensors = [torch.full((300000,), 1.0 + i) for i in range(3)]
    order = [(i + rank) % 3 for i in range(3)]
    for work in [dist.all_reduce(tensors[i], group=groups[i], async_op=True) for i in order]:
        work.wait()
    assert all((x == size * (1 + i)).all() for i, x in enumerate(tensors))


def idle():
    """No thread of ours so much as wakes."""
    def switches():
        ours = [t for t in threading.enumerate() if t.name.startswith("mpix_torch")]
        assert ours or rank
        return [[line for line in open(f"/proc/self/task/{t.native_id}/status") if "ctxt" in line]
                for t in ours]

    after_rank_0(lambda: dist.barrier(async_op=True)).get_future().wait()
    time.sleep(0.5)
    before, cpu = switches(), time.process_time()
    time.sleep(1)
    print(f"an idle second took {time.process_time() - cpu:.4f} s of CPU")
    assert switches() == before and time.process_time() - cpu < 0.05


def timeouts():
    limit = timedelta(seconds=1)
    group = dist.new_group(timeout=timedelta(seconds=20))
    group.set_timeout(limit)
    x, y = torch.ones(3), torch.ones(3)
    if rank == 0:
        start = time.monotonic()
        future = dist.all_reduce(y, group=group, async_op=True).get_future()
        with raises(dist.DistBackendError, "all_reduce timed out"):
            dist.all_reduce(x, group=group)
        assert 1 <= time.monotonic() - start < 10
        with raises(RuntimeError, "all_reduce timed out"):
            future.wait()
        with raises(dist.DistBackendError, f"waiting for ranks [{last}]"):
            dist.recv(torch.empty(1), last, group)
        # A receive that nobody waits for yet has no limit, and a wait's own limit does not end it.
        posted = dist.irecv(z := torch.empty(1), last, group)
        with raises(dist.DistBackendError, "recv timed out"):
            posted.wait(limit * 1.2)
    dist.barrier()
    group.set_timeout(60 * limit)
    if rank:
        dist.all_reduce(y, group=group)
        dist.all_reduce(x, group=group)
    if rank == last:
        dist.send(torch.full((1,), 5.0), 0, group)
    if rank == 0:
        assert posted.wait() and z == 5


def missing_member():
    """Comes last, since the ranks then disagree on how many groups there are."""
    if rank == 0:
        with raises(dist.DistBackendError, f"waiting for ranks [{last}]"):
            dist.new_group([0, last], timeout=timedelta(seconds=0.5))


def gloo_beside():
    dist.all_reduce(x := torch.ones(2), group=dist.new_group(backend="gloo"))
    assert (x == size).all()
    dist.group.WORLD.monitored_barrier(timedelta(seconds=60))


def restart():
    dist.destroy_process_group()
    assert join() == (rank, size)
    dist.all_reduce(x := torch.ones(2))
    assert (x == size).all()


run([futures, callbacks_pair_up, any_order, idle, late_rank, gloo_beside, restart, timeouts,
     missing_member])
