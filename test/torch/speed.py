"""Times mpix and Gloo in turn. An argument is an all_reduce's bytes, or a model's step."""
import statistics
import sys
import time

import torch
import torch.distributed as dist
from torch import nn

from common import join

rank, size = join()
GROUPS = {"gloo": dist.new_group(backend="gloo"), "mpix": dist.group.WORLD}
ROUNDS, ROUND_SECONDS = 9, 0.15


def all_reduce(nbytes, group):
    x = torch.zeros(nbytes // 4)
    return lambda: dist.all_reduce(x, group=group)


def perceptron():
    model = nn.Sequential(nn.Linear(784, 1024), nn.ReLU(), nn.Linear(1024, 1024), nn.ReLU(),
                          nn.Linear(1024, 10))
    return model, model[::2], torch.randn(32, 784), torch.randint(10, (32,))


def transformer():
    """17 million parameters, on 2 sentences of 128 words."""
    layers = [nn.TransformerEncoderLayer(512, 8, batch_first=True) for _ in range(4)]
    model = nn.Sequential(nn.Embedding(4096, 512), *layers, nn.Linear(512, 4096))
    return model, layers, torch.randint(4096, (2, 128)), torch.randint(4096, (256,))


def training_step(case, group):
    torch.manual_seed(0)
    kind, name = case.split("-")
    model, parts, x, labels = globals()[name]()
    if kind == "ddp":
        model = nn.parallel.DistributedDataParallel(model, process_group=group)
    else:
        from torch.distributed.fsdp import fully_shard
        mesh = dist.DeviceMesh.from_group(group, "cpu")
        for module in *parts, model:
            fully_shard(module, mesh=mesh)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)

    def step():
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x).flatten(0, -2), labels).backward()
        optimizer.step()
    return step


def seconds(call, repeats):
    """The mean of a call, on the slowest rank."""
    dist.barrier()
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    elapsed = torch.tensor(time.perf_counter() - start)
    dist.all_reduce(elapsed, dist.ReduceOp.MAX)
    return elapsed.item() / repeats


for case in sys.argv[1:] or ["1024", "1048576", "67108864", "ddp-perceptron", "fsdp-perceptron",
                             "ddp-transformer", "fsdp-transformer"]:
    calls = {name: all_reduce(int(case), group) if case.isdigit() else training_step(case, group)
             for name, group in GROUPS.items()}
    repeats = {}
    for name, call in calls.items():
        seconds(call, 2)
        repeats[name] = max(2, int(ROUND_SECONDS / seconds(call, 2)))
    rounds = [[seconds(call, repeats[name]) for name, call in calls.items()] for _ in range(ROUNDS)]
    gloo, mpix = map(statistics.median, zip(*rounds))
    ratios = sorted(theirs / ours for theirs, ours in rounds)
    if rank == 0:
        print(f"{case:>16}: gloo {1e6 * gloo:9.1f} us, mpix {1e6 * mpix:9.1f} us, "
              f"{statistics.median(ratios):5.2f}x ({ratios[0]:.2f} to {ratios[-1]:.2f})")
dist.destroy_process_group()
