"""Compares every call of torch.distributed with exact values, on any number of ranks up to 4."""
import functools
import itertools
import operator
import warnings
from datetime import timedelta
from fractions import Fraction

import torch
import torch.distributed as dist
from torch.distributed import ReduceOp
from torch.distributed import _functional_collectives as functional

from common import all_gather_single, join, raises, reduce_scatter_single, run

rank, size = join()
ranks = range(size)
last = size - 1
warnings.simplefilter("ignore")  # of the calls that torch has deprecated

INTEGERS = [torch.int8, torch.int16, torch.int32, torch.int64,
            torch.uint8, torch.uint16, torch.uint32, torch.uint64]
REALS = [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.float8_e4m3fn]
COMPLEX = [torch.complex32, torch.complex64, torch.complex128]
DTYPES = [torch.bool, *INTEGERS, *REALS, *COMPLEX]

OPS = [
    (ReduceOp.SUM, operator.add, DTYPES), (ReduceOp.AVG, operator.add, DTYPES[1:]),
    (ReduceOp.PRODUCT, operator.mul, DTYPES),
    *((op, rule, [torch.bool, *INTEGERS, *REALS])
      for op, rule in [(ReduceOp.MAX, max), (ReduceOp.MIN, min)]),
    *((op, rule, [torch.bool, *INTEGERS]) for op, rule in [
        (ReduceOp.BAND, operator.and_), (ReduceOp.BOR, operator.or_),
        (ReduceOp.BXOR, operator.xor)])]

# Each gives a matrix's values in other memory. Ranks take different ones in the same call.
LAYOUTS = [
    lambda x: x.clone(),
    lambda x: x.T.contiguous().T,
    lambda x: torch.empty(len(x), 2 * x.shape[1] + 1, dtype=x.dtype)[:, 1::2].copy_(x)]


def numbers(of_rank, dtype, count):
    """Small enough that every dtype holds them, and that no order of combination rounds them."""
    plain = [(i // (of_rank + 1) + of_rank) % 4 for i in range(count)]
    if dtype is torch.bool:
        return [n % 2 == 1 for n in plain]
    if dtype.is_complex:
        return [complex(n, 1 - i % 3) for i, n in enumerate(plain)]
    return [n - 1 for n in plain] if dtype.is_signed else plain


def matrix(values, dtype, columns=4):
    wide = torch.complex128 if dtype.is_complex else torch.float64
    return torch.tensor(values, dtype=wide).to(dtype).reshape(-1, columns)


def mine(of_rank, dtype, rows=3):
    return matrix(numbers(of_rank, dtype, 4 * rows), dtype)


@functools.cache
def reduced(op, rule, dtype, rows):
    columns = zip(*(numbers(r, dtype, 4 * rows) for r in ranks))
    values = [functools.reduce(rule, column) for column in columns]
    if op == ReduceOp.AVG:
        values = [int(Fraction(v, size)) if dtype in INTEGERS else v / size for v in values]
    return matrix(values, dtype)


def same(got, expected, *about):
    wide = torch.complex128 if expected.is_complex() else torch.float64
    assert got.dtype == expected.dtype and torch.equal(got.to(wide), expected.to(wide)), (
        about, got, expected)


def ways():
    """Yields a layout, and a function that makes a call, for blocking and waited calls."""
    def waited(call, *arguments, **keywords):
        call(*arguments, **keywords, async_op=True).wait()

    def by_future(call, *arguments, **keywords):
        call(*arguments, **keywords, async_op=True).get_future().wait()

    def blocking(call, *arguments, **keywords):
        assert call(*arguments, **keywords) is None

    for i in range(3):
        yield LAYOUTS[(i + rank) % 3], [blocking, waited, by_future][(i + rank // 2) % 3]


def blank(like):
    return torch.full(like.shape, 7).to(like.dtype)


def reductions():
    for (op, rule, dtypes), (lay, make) in itertools.product(OPS, ways()):
        for dtype in dtypes:
            about = op, dtype
            expected, x = reduced(op, rule, dtype, 2 * size), mine(rank, dtype, 2 * size)
            if not (dtype.is_complex and op == ReduceOp.PRODUCT):  # which torch refuses here
                make(dist.all_reduce, y := lay(x), op)
                same(y, expected, "all_reduce", about)
            make(dist.reduce, y := lay(x), last, op)
            same(y, expected if rank == last else x, "reduce", about)
            make(reduce_scatter_single, part := lay(blank(x[:2])), y := lay(x), op)
            same(part, expected[2 * rank:2 * rank + 2], "reduce_scatter_single", about)
            same(y, x, "its input", about)
            rows = [1] * last + [size + 1]
            part = lay(blank(x.split(rows)[rank]))
            make(dist.reduce_scatter, part, list(lay(x).split(rows)), op)
            same(part, expected.split(rows)[rank], "reduce_scatter", about)


def special_reductions():
    for dtype, big in (torch.bfloat16, 256), (torch.float16, 2048):  # summed wide, rounded once
        dist.all_reduce(x := torch.tensor([1 if rank else big], dtype=dtype))
        same(x, torch.tensor([big + last]).to(dtype))
    dist.all_reduce(x := torch.tensor(100, dtype=torch.int8), ReduceOp.AVG)
    assert x == 100
    dist.all_reduce(x := torch.tensor([2**60 + rank]))
    assert x.item() == size * 2**60 + sum(ranks)
    dist.all_reduce(torch.empty(0, 3), ReduceOp.AVG)
    for dtype in REALS[:4]:
        x = torch.tensor([torch.nan if rank else 1, 0.0 if rank else -0.0], dtype=dtype)
        dist.all_reduce(x, ReduceOp.MIN)
        assert x[0].isnan() and x[1].signbit()

    long = torch.arange(600000.0 * size) % 1000
    dist.all_reduce(x := long + rank)
    same(x, size * long + sum(ranks))
    x = long + rank
    reduce_scatter_single(part := x.chunk(size)[rank], x)  # the output lies in the input
    same(part, (size * long + sum(ranks)).chunk(size)[rank])

    images = torch.arange(120.0).reshape(2, 3, 4, 5)
    x = images.contiguous(memory_format=torch.channels_last) if rank else images.clone()
    dist.all_reduce(x)
    same(x, size * images)
    x = torch.tensor([1 + 2j]).conj() if rank else torch.tensor([1 - 2j])
    dist.reduce(x, last)
    same(x, torch.tensor([1 - 2j]) * (size if rank == last else 1))

    for dtype in torch.float32, torch.bfloat16:
        halve = dist._make_nccl_premul_sum(0.5)
        dist.all_reduce(x := torch.ones(size, dtype=dtype), halve)
        reduce_scatter_single(part := torch.empty(1, dtype=dtype), x, halve)
        assert (x == size / 2).all() and part == size**2 / 4

    dist.all_reduce_coalesced(tensors := [torch.ones(2), torch.full((3,), 2.0)])
    with dist._coalescing_manager():
        for x in tensors:
            dist.all_reduce(x)
    assert [x.tolist() for x in tensors] == [[size**2] * 2, [2 * size**2] * 3]
    dist.group.WORLD.allreduce(x := torch.tensor(rank), op=ReduceOp.MAX).wait()
    assert x == last

    blocking = dist.AllreduceOptions()
    blocking.asyncOp = False
    for _ in range(20):  # so that some end within the first few tests
        work = dist.group.WORLD.allreduce([x := torch.ones(2)], blocking)
        assert work.is_completed() and work.is_success() and (x == size).all()
        assert work.get_future().wait()[0] is x and work.wait()


def transfers():
    for dtype, (lay, make) in itertools.product(DTYPES, ways()):
        every = [mine(r, dtype) for r in ranks]
        x, whole = every[rank], torch.cat(every)

        def blanks(likes):
            return [lay(blank(like)) for like in likes]

        make(dist.broadcast, y := lay(x), last)
        same(y, every[last], "broadcast")
        uneven = [mine(r, dtype, r + 1) for r in ranks]
        make(dist.all_gather, parts := blanks(uneven), lay(uneven[rank]))
        same(torch.cat(parts), torch.cat(uneven), "all_gather")
        make(all_gather_single, y := lay(blank(whole)), lay(x))
        same(y, whole, "all_gather_single")
        y = lay(blank(whole))
        make(all_gather_single, y, y.chunk(size)[rank].copy_(x))
        same(y, whole, "all_gather_single in place")
        make(dist.gather, lay(x), parts := blanks(every) if rank == last else None, last)
        if rank == last:
            same(torch.cat(parts), whole, "gather")
        if hasattr(dist, "gather_single"):
            make(dist.gather_single, lay(x), y := lay(blank(whole)), last)
            same(y, whole if rank == last else blank(whole), "gather_single")
        make(dist.scatter, y := lay(blank(x)), [*map(lay, every)] if rank == last else None, last)
        same(y, x, "scatter")

        def message(source, target):
            return mine(source + 2 * target, dtype, 1 + (source + 2 * target) % 3)

        sent, due = [message(rank, r) for r in ranks], [message(r, rank) for r in ranks]
        make(dist.all_to_all, parts := blanks(due), [*map(lay, sent)])
        same(torch.cat(parts), torch.cat(due), "all_to_all")
        make(dist.all_to_all_single, y := lay(blank(torch.cat(due))), lay(torch.cat(sent)),
             [*map(len, due)], [*map(len, sent)])
        same(y, torch.cat(due), "all_to_all_single")
        make(dist.all_to_all_single, y := lay(mine(rank, dtype, size)), y)
        same(y, torch.stack([mine(r, dtype, size)[rank] for r in ranks]), "all_to_all in place")

        after, before = (rank + 1) % size, (rank - 1) % size
        y = lay(blank(x))
        for work in dist.batch_isend_irecv([dist.P2POp(dist.isend, lay(x), after),
                                            dist.P2POp(dist.irecv, y, before)]):
            work.wait()
        same(y, every[before], "batch_isend_irecv")

    outputs = [[torch.empty(1), torch.empty(2)] for _ in ranks]
    dist.all_gather_coalesced(outputs, [torch.ones(1) * rank, torch.ones(2) * -rank])
    assert [torch.cat(pair).tolist() for pair in outputs] == [[r, -r, -r] for r in ranks]


def messages():
    x = torch.zeros(100000)
    if rank:
        first = dist.isend(x + rank, 0, tag=0)
        dist.gather(torch.ones(1), None, 0)  # a collective's messages are apart from ours
        dist.send(x - rank, 0, tag=5)
        first.wait()
        return
    dist.gather(torch.ones(1), [torch.empty(1) for _ in ranks], 0)
    sources = []
    for _ in range(last):
        sources.append(dist.recv(x, tag=5))
        assert (x == -sources[-1]).all()
    assert sorted(sources) == list(ranks[1:])
    for source in sources:
        assert dist.recv(x, source) == source and (x == source).all()


def longer_receive():
    if rank == 0:
        for _ in LAYOUTS:
            dist.send(torch.ones(3), last)
    for lay in LAYOUTS if rank == last else []:
        dist.recv(x := lay(torch.full((2, 2), 7.0)), 0)
        assert x.tolist() == [[1, 1], [1, 7]]


def own_methods():
    """The group's methods take the fields of their options, by place or by name."""
    group, limit = dist.group.WORLD, timedelta(seconds=60)
    group.allreduce(x := torch.ones(2), timeout=limit).wait()
    group.allreduce([x], ReduceOp.AVG, limit).wait()
    group.reduce(x, 0).wait()
    group.reduce(tensor=x, root=last, op=ReduceOp.MAX, timeout=limit).wait()
    assert (x == (size**2 if rank in (0, last) else size)).all()
    group.broadcast(x, root=last, timeout=limit).wait()
    assert (x == size**2).all()
    parts = [torch.empty(1) for _ in ranks]
    group.gather(parts if rank == 0 else [], torch.tensor([1.0 + rank]), 0).wait()
    group.scatter(x := torch.empty(1), parts if rank == 0 else [], 0, limit).wait()
    group.allgather(parts, x, timeout=limit).wait()
    assert torch.cat(parts).tolist() == [1 + r for r in ranks]
    group.reduce_scatter(x, parts, op=ReduceOp.SUM).wait()
    assert x == size * (1 + rank)
    group.alltoall_base(y := torch.empty(size), torch.cat(parts), [], [], timeout=limit).wait()
    assert (y == 1 + rank).all()
    group.barrier(timeout=limit).wait()
    with raises(TypeError, "expected BarrierOptions or (timeout)"):
        group.barrier(root=0)


def newer_calls():
    if torch.__version__ < (2, 14):
        print("skipped: before 2.14, torch keeps these calls from a back end in Python")
        return
    group = dist.new_group()
    dist.monitored_barrier(group)
    dist.distributed_c10d._set_pg_timeout(timedelta(seconds=0.3), group)
    if rank == 0:
        with raises(dist.DistBackendError, "recv timed out"):
            dist.recv(torch.empty(1), last, group)
    operators, whole = torch.ops._c10d_functional, torch.empty(size)
    operators.wait_tensor(operators.all_gather_into_tensor_out(
        torch.tensor([1.0 * rank]), size, dist.group.WORLD.group_name, out=whole))
    assert whole.tolist() == list(ranks)


def sparse():
    def entries(of_rank, dtype):
        """The first rank has none, and the others name some twice."""
        indices = torch.tensor([[3, 0, 3, of_rank], [1, 1, 1, 0]])[:, :4 * (of_rank > 0)]
        values = torch.arange(8.0).reshape(4, 2)[:indices.shape[1]] + of_rank
        return torch.sparse_coo_tensor(indices, values.to(dtype), (5, 2, 2))

    for dtype, (_, make) in itertools.product([torch.float32, torch.bfloat16], ways()):
        total = sum(entries(r, torch.float32).to_dense() for r in ranks)
        for op, expected in (ReduceOp.SUM, total), (ReduceOp.AVG, total / size):
            make(dist.all_reduce, x := entries(rank, dtype), op)
            same(x.to_dense(), expected.to(dtype), op)


def observers():
    from torch.distributed.tensor.debug import CommDebugMode

    def calls():
        dist.all_reduce(torch.ones(2))
        dist.all_reduce(torch.ones(2), async_op=True).wait()
        all_gather_single(torch.empty(size), torch.ones(1))
        dist.broadcast(torch.ones(1), 0)
        functional.all_reduce(torch.ones(1), "sum", dist.group.WORLD).wait()

    with torch.profiler.profile() as profile:
        calls()
    counts = {event.key: event.count for event in profile.key_averages()}
    assert counts["mpix:all_reduce"] == 3
    assert counts["mpix:all_gather_single"] == counts["mpix:broadcast"] == 1
    with CommDebugMode() as mode:
        calls()
    assert mode.get_total_counts() == 5 and mode.get_comm_counts()[torch.ops.c10d.allreduce_] == 2
    assert "c10d.broadcast_" in mode.generate_comm_debug_tracing_table(noise_level=3)


def objects():
    every = [{"rank": r, "text": "é" * 5000 * r} for r in ranks]
    dist.all_gather_object(got := [None] * size, every[rank])
    assert got == every
    dist.gather_object(every[rank], got := [None] * size if rank == last else None, last)
    assert rank != last or got == every
    dist.broadcast_object_list(got := [every[rank], rank], last)
    assert got == [every[last], last]
    dist.scatter_object_list(got := [None], every if rank == 0 else None, 0)
    assert got == [every[rank]]
    if rank == last:
        dist.send_object_list(every, 0)
    if rank == 0:
        assert dist.recv_object_list(got := [None] * size, last) == last and got == every


def functional_calls():
    """These call the group from C++."""
    world, x = dist.group.WORLD, torch.arange(2.0 * size) + rank
    total = size * torch.arange(2.0 * size) + sum(ranks)
    same(functional.all_reduce(x, "avg", world) + 0, total / size)
    same(functional.all_gather_tensor(x[:1], 0, world) + 0, torch.arange(1.0 * size))
    same(functional.reduce_scatter_tensor(x, "sum", 0, world) + 0, total.chunk(size)[rank])
    same(functional.broadcast(x, last, world) + 0, x - rank + last)
    same(functional.all_to_all_single(x[:size], None, None, world) + 0, x[:size])
    dist.all_reduce(pending := functional.all_reduce(x, "sum", world))
    same(pending + 0, size * total)


def groups():
    for members in [0, last], [last], list(ranks[1:]), list(ranks):
        group = dist.new_group(members)
        if rank in members:
            assert dist.get_backend(group) == "mpix" and group.name() == "mpix"
            dist.all_reduce(x := torch.tensor([2.0**rank]), ReduceOp.AVG, group)
            same(x, torch.tensor([sum(2.0**r for r in members) / len(members)]))
            dist.broadcast(x := torch.tensor(rank), members[-1], group)
            assert x == members[-1]
            dist.destroy_process_group(group)
            with raises(RuntimeError, "destroyed"):
                group.barrier()
    if rank in (0, last):
        group = dist.new_group([0, last], use_local_synchronization=True)
        dist.all_reduce(x := torch.tensor(rank + 1), group=group)
        assert x == last + 2


def autograd():
    saved = torch.ones(4, requires_grad=True).exp()
    dist.all_reduce(saved)
    with raises(RuntimeError, "modified by an inplace operation"):
        saved.sum().backward()
    weight = torch.nn.Parameter(torch.full((2, 3), 1.0 * rank))
    dist.all_reduce(weight.T, ReduceOp.MAX)
    assert weight.is_leaf and (weight == last).all()
    with torch.inference_mode():
        x = torch.ones(2, 3).T
        dist.all_reduce(x, async_op=True).get_future().wait()
    assert (x == size).all()


def refusals():
    x = torch.ones(size)
    for call in dist.all_reduce, lambda y: dist.broadcast(y, 0):
        with raises(TypeError, "on the CPU, not on meta"):
            call(x.to("meta"))
        with raises(TypeError, "dense tensors"):
            call(x[None].to_sparse_csr())
    with raises(TypeError, "SUM or AVG"):
        dist.all_reduce(x.to_sparse(), ReduceOp.MAX)
    with raises(TypeError, "ReduceOp.BAND is not defined on torch.float32"):
        dist.all_reduce(x, ReduceOp.BAND)
    with raises(TypeError, "ReduceOp.AVG is not defined on torch.bool"):
        dist.all_reduce(x.bool(), ReduceOp.AVG)
    with raises(ValueError, "needs an output of 1 "):
        reduce_scatter_single(torch.empty(2), x)
    with raises(ValueError, f"needs an output of {size * size} "):
        all_gather_single(torch.empty(1), x)
    with raises(ValueError, "one for each rank"):
        dist.all_gather([x.clone()], x)
    with raises(ValueError, "cannot split"):
        dist.all_to_all_single(x.clone(), x, [2] * size, [1] * size)
    with raises(ValueError, "a tag must be"):
        dist.isend(x, (rank + 1) % size, tag=-1)
    if rank == 0:
        dist.send(torch.ones(4), last)
    if rank == last:
        with raises(RuntimeError, "truncated"):
            dist.recv(torch.empty(3), 0)
    dist.all_reduce(x)
    assert (x == size).all()


def unequal_lengths():
    """Only the components promise to notice."""
    for _ in range(5):
        with raises(dist.DistBackendError, "all_reduce failed: MPI_ERR_TRUNCATE"):
            dist.all_reduce(torch.ones(1 + rank))
    dist.all_reduce(x := torch.ones(2))
    assert (x == size).all()


run([reductions, special_reductions, transfers, messages, longer_receive, own_methods, sparse,
     newer_calls, observers, objects, functional_calls, groups, autograd, refusals],
    [unequal_lengths])
