"""Ways for a job to start and to end, most of them wrong. The argument names one."""
import os
import sys
import threading
import time
from sys import exit as leave

import torch
import torch.distributed as dist

from common import join


def exception():
    rank, _ = join()
    try:
        if rank == 1:
            raise KeyError("the planted fault")
        time.sleep(600)
    finally:
        dist.destroy_process_group()


def exception_beside_thread():
    threading.Thread(target=time.sleep, args=[600]).start()
    exception()


def early_exit():
    if join()[0] == 1:
        sys.exit(3)
    dist.all_reduce(torch.ones(1), async_op=True).get_future().wait()


def exit_beside_any_source():
    if join()[0] == 1:
        sys.exit(1)
    dist.recv(torch.ones(1))


def exit_beside_gloo():
    rank, _ = join()
    group = dist.new_group(backend="gloo")
    if rank == 1:
        raise SystemExit("the planted fault")
    dist.all_reduce(torch.ones(1), group=group)


def exit_beside_thread():
    if join()[0] == 1:
        threading.Thread(target=time.sleep, args=[600]).start()
        leave(7)
    time.sleep(600)


def harmless_exits():
    """No fault: an exit that is caught, and one without an error, while a rank works on."""
    rank, _ = join()
    try:
        sys.exit(1)
    except SystemExit as caught:
        assert caught.code == 1
    if rank == 1:
        sys.exit(0)
    time.sleep(7)
    print("worked on")


def late_rank():
    """No fault: what a rank sent before it exited still counts."""
    if join()[0] == 1:
        dist.send(torch.ones(1), 0)
        dist.broadcast(torch.ones(1), 1)
        return
    time.sleep(2)
    dist.recv(x := torch.zeros(1), 1)
    dist.broadcast(y := torch.zeros(1), 1)
    print("late, and right" if x == y == 1 else "wrong")
    from mpi4py import MPI
    MPI.Finalize()


def by_file(shift=0):
    rank, size = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
    dist.init_process_group("mpix", f"file://{os.environ['TMPDIR']}/rendezvous-{shift}",
                            rank=(rank + shift) % size, world_size=size)
    dist.all_reduce(x := torch.ones(1))
    print(f"the sum is {x.item()}")


def other_ranks():
    by_file(shift=1)


def spawned_loader():
    """Its worker imports this script again."""
    join()
    loader = torch.utils.data.DataLoader(range(4), num_workers=1, multiprocessing_context="spawn")
    print("loaded", sum(loader).item())


def only_join():
    join()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
