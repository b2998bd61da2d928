"""What a wait for a late rank costs, with mpix and with Gloo in turn, on two ranks."""
import statistics
import time

import torch
import torch.distributed as dist

from common import join

rank, _ = join()
GROUPS = {"gloo": dist.new_group(backend="gloo"), "mpix": dist.group.WORLD}
ROUNDS, LATE_SECONDS = 9, 0.6


def answer(group):
    """Rank 1's milliseconds for two calls that rank 0 has waited for, and rank 0's share of CPU."""
    x = torch.ones(4)
    dist.barrier(group)
    time.sleep(LATE_SECONDS * rank)
    start, cpu = time.perf_counter(), time.process_time()
    dist.broadcast(x, 1, group)
    dist.all_reduce(x, group=group)
    seconds = time.perf_counter() - start
    return 1e3 * seconds if rank else (time.process_time() - cpu) / seconds


def small_ops():
    x, start = torch.ones(16), time.perf_counter()
    for _ in range(50000):
        x.add(1)
    return time.perf_counter() - start


def slowdown(group):
    """Of rank 0's small ops, while its all_reduce of 24 MiB waits."""
    x = torch.ones(6 << 20)
    dist.barrier(group)
    time.sleep(LATE_SECONDS * rank)
    alone = 1 if rank else small_ops()
    work = dist.all_reduce(x, group=group, async_op=True)
    beside = 1 if rank else small_ops()
    work.wait()
    return beside / alone


for measure, labels in [(answer, ["share of a core while waiting", "ms for the late rank"]),
                        (slowdown, ["time of small ops, over theirs alone", None])]:
    rounds = [[measure(group) for group in GROUPS.values()] for _ in range(ROUNDS)]
    gloo, mpix = map(statistics.median, zip(*rounds))
    if labels[rank]:
        print(f"gloo {gloo:5.2f}, mpix {mpix:5.2f}: {labels[rank]}\n", end="")
dist.destroy_process_group()
