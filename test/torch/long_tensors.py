"""More elements than an int can count, on two ranks. Each needs about 5 GB."""
import torch
import torch.distributed as dist

from common import all_gather_single, join, run

rank, size = join()
COUNT = 2**31 + 5
whole = torch.empty(2 * COUNT, dtype=torch.uint8)


def is_all(x, value):
    return [bound.item() for bound in x.aminmax()] == [value, value]


def long_calls():
    mine, other = whole.chunk(2)[rank], whole.chunk(2)[1 - rank]
    all_gather_single(whole, mine.fill_(1 + rank))
    assert is_all(other, 2 - rank)
    dist.all_reduce(mine)
    assert is_all(mine, 3)
    dist.broadcast(other, 1)
    assert is_all(other, 1)
    (dist.recv if rank else dist.send)(other if rank else mine, 1 - rank)
    assert is_all(other, 3 if rank else 1)


run([long_calls])
