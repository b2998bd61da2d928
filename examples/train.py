"""Trains a small network data-parallel with PyTorch. Two lines, which are marked, choose avxplus.

mpirun -n 2 avxplus run python train.py
mpirun -n 2 avxplus run python train.py --fsdp
"""
import argparse
import hashlib

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

import mpix_torch  # noqa: F401 (the first line)

INPUTS, WIDTH, OUTPUTS, BATCH = 32, 256, 8, 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--fsdp", action="store_true", help="shard the weights, in place of DDP")
    parser.add_argument("--steps", type=int, default=200)
    options = parser.parse_args()

    dist.init_process_group("mpix", init_method="mpix://")  # (the second line)

    torch.manual_seed(0)
    teacher = torch.randn(INPUTS, OUTPUTS) / INPUTS**0.5
    model = nn.Sequential(nn.Linear(INPUTS, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(),
                          nn.Linear(WIDTH, OUTPUTS))
    if options.fsdp:
        fully_shard(model, mesh=init_device_mesh("cpu", (dist.get_world_size(),)))
    else:
        model = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)

    torch.manual_seed(1 + dist.get_rank())
    for step in range(1, options.steps + 1):
        x = torch.randn(BATCH, INPUTS)
        loss = nn.functional.mse_loss(model(x), torch.tanh(x @ teacher))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step in (1, options.steps) or step % 50 == 0:
            mean = loss.detach()
            dist.all_reduce(mean, dist.ReduceOp.AVG)
            if dist.get_rank() == 0:
                print(f"step {step}: loss {mean:.4f}\n", end="")

    digest = hashlib.sha256()
    for weight in model.parameters():
        digest.update((weight.full_tensor() if options.fsdp else weight).detach().numpy())
    print(f"weights {digest.hexdigest()[:16]}\n", end="")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
