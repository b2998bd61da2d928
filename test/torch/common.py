"""What the scripts that test mpix_torch share."""
import contextlib
import sys

import torch
import torch.distributed as dist

import mpix_torch  # noqa: F401

# PyTorch 2.13 renamed these.
all_gather_single = getattr(dist, "all_gather_single", dist.all_gather_into_tensor)
reduce_scatter_single = getattr(dist, "reduce_scatter_single", dist.reduce_scatter_tensor)


def join(**options):
    torch.set_num_threads(1)
    dist.init_process_group("mpix", init_method="mpix://", **options)
    return dist.get_rank(), dist.get_world_size()


@contextlib.contextmanager
def raises(kind, text):
    try:
        yield
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no {kind} that says '{text}'")


def run(scenarios, with_components=()):
    """Run those that the arguments name, or all. One job takes many, since torch starts slowly."""
    from mpix_reduce._substitutes import has_components
    if has_components():
        scenarios = [*scenarios, *with_components]
    by_name = {scenario.__name__: scenario for scenario in scenarios}
    for name in sys.argv[1:] or by_name:
        by_name[name]()
        dist.barrier()
        if dist.get_rank() == 0:
            print(f"right: {name}", flush=True)
    if dist.get_rank() == 0:
        print(f"all is right, with{'' if has_components() else 'out'} the components", flush=True)
    dist.destroy_process_group()
