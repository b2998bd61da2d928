"""After 20 steps, each way of training in parallel has the weights of one process."""
import copy
import hashlib
import os

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as checkpoint
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel

from common import join, run

rank, size = join()
torch.manual_seed(0)
START = nn.Sequential(nn.Linear(20, 240), nn.Tanh(), nn.Linear(240, 240), nn.Tanh(),
                      nn.Linear(240, 5))
INPUTS = torch.randn(20, 24, 20)
TARGETS = INPUTS[..., :5].sin()


def train(model, part=0, parts=1):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.5)
    for x, wanted in zip(INPUTS, TARGETS):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x.chunk(parts)[part]).float(),
                               wanted.chunk(parts)[part]).backward()
        optimizer.step()
    return weights(model)


def weights(model):
    return torch.cat([(p.full_tensor() if isinstance(p, DTensor) else p).detach().flatten()
                      for p in model.parameters()])


ALONE = train(copy.deepcopy(START))
MOVED = (ALONE - weights(START)).abs().max()
assert MOVED > 0.02


def compare(name, trained, tolerance=1e-6):
    error = (trained - ALONE).abs().max().item()
    assert error < tolerance, (name, error)
    digest = hashlib.sha256(trained.numpy().tobytes()).hexdigest()[:16]
    dist.all_gather_object(digests := [None] * size, digest)
    assert digests == [digest] * size
    if rank == 0:
        print(f"digest {name} {digest}: within {error:.1e}, having moved by {MOVED:.1e}")


def ddp():
    model = copy.deepcopy(START)
    if rank:
        nn.init.zeros_(model[0].weight)  # DDP starts from rank 0's
    compare("ddp", train(DistributedDataParallel(model, bucket_cap_mb=0.1), rank, size))
    compare("ddp-unused", train(DistributedDataParallel(
        copy.deepcopy(START), find_unused_parameters=True, gradient_as_bucket_view=True),
        rank, size))


def fp16_hook():
    model = DistributedDataParallel(copy.deepcopy(START), bucket_cap_mb=0.1)
    model._register_builtin_comm_hook(dist.BuiltinCommHookType.FP16_COMPRESS)
    compare("ddp-fp16", train(model, rank, size), MOVED / 100)


def power_sgd():
    """Its callbacks make collectives, while the program starts those of later buckets."""
    from torch.distributed.algorithms.ddp_comm_hooks import powerSGD_hook as power
    torch.manual_seed(0)
    model = DistributedDataParallel(nn.Sequential(*(nn.Linear(128, 128) for _ in range(6))),
                                    bucket_cap_mb=0.06)
    buckets = set()

    def hook(state, bucket):
        buckets.add(bucket.index())
        return power.powerSGD_hook(state, bucket)

    model.register_comm_hook(power.PowerSGDState(None, 2, start_powerSGD_iter=2), hook)
    for step in range(30):
        model.zero_grad()
        model(INPUTS[step % 20, rank].repeat(7)[:128]).square().sum().backward()
        gradients = torch.cat([p.grad.flatten() for p in model.parameters()])
        dist.all_gather(everyones := [gradients.clone() for _ in range(size)], gradients)
        assert gradients.norm() > 0 and all(torch.equal(gradients, x) for x in everyones), step
    assert len(buckets) >= 6


def sparse_embedding():
    def trained(wrap, part, parts):
        torch.manual_seed(0)
        model = wrap(nn.Sequential(nn.Embedding(100, 8, sparse=True), nn.Linear(8, 1)))
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for words in torch.randint(100, (10, 24)):
            optimizer.zero_grad()
            model(words.chunk(parts)[part]).square().mean().backward()
            assert next(model.parameters()).grad.is_sparse
            optimizer.step()
        return weights(model)

    alone = trained(lambda model: model, 0, 1)
    assert (trained(DistributedDataParallel, rank, size) - alone).abs().max() < 1e-6


def compiled():
    """DDP broadcasts the buffer from inside the compiled forward."""
    model = copy.deepcopy(START)
    model.register_buffer("count", torch.tensor(rank))
    model = torch.compile(DistributedDataParallel(model), backend="aot_eager")
    compare("ddp-compiled", train(model, rank, size))

    @torch.compile(backend="aot_eager")
    def total(x):
        dist.all_reduce(doubled := 2 * x)
        dist.broadcast(x, 0, async_op=True).wait()
        return doubled + x

    assert total(torch.tensor([1.0 + rank])) == size * (size + 1) + 1


def sharded(mesh, **options):
    model = copy.deepcopy(START)
    for module in *model[::2], model:
        fully_shard(module, mesh=mesh, **options)
    return model


def fsdp():
    mesh = init_device_mesh("cpu", (size,))
    compare("fsdp", train(model := sharded(mesh), rank, size))
    halves = MixedPrecisionPolicy(torch.bfloat16, torch.bfloat16)
    compare("fsdp-bfloat16", train(sharded(mesh, mp_policy=halves), rank, size), MOVED / 20)

    dist.broadcast_object_list(folder := [f"{os.environ['TMPDIR']}/checkpoint-{os.getpid()}"])
    checkpoint.save(model.state_dict(), checkpoint_id=folder[0])
    checkpoint.load((loaded := sharded(mesh)).state_dict(), checkpoint_id=folder[0])
    assert torch.equal(weights(loaded), weights(model))


def split_by_tensor(mesh):
    return parallelize_module(copy.deepcopy(START), mesh,
                              {"0": ColwiseParallel(), "2": RowwiseParallel()})


def tensor_parallel():
    compare("tensor", train(split_by_tensor(init_device_mesh("cpu", (size,)))))


def meshes():
    """Two dimensions, one of which has a single rank unless there are four."""
    rows = 2 if size == 4 else 1
    mesh = init_device_mesh("cpu", (rows, size // rows), mesh_dim_names=("data", "model"))
    compare("hsdp", train(sharded(mesh), rank, size))
    model = fully_shard(split_by_tensor(mesh["model"]), mesh=mesh["data"])
    compare("fsdp-tensor", train(model, mesh["data"].get_local_rank(), rows))


run([ddp, fp16_hook, power_sgd, sparse_embedding, compiled, fsdp, tensor_parallel, meshes])
