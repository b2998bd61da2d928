/* The rows of the developers' benchmark. */
#include "cases.h"

#include "ompi/mpiext/reduce/mpix_reduce.h"

/* What a user without MPIX_AVG writes. */
static int call_sum_then_divide(const workload_t *w)
{
    int ranks, error = call_allreduce(w);
    float *sums = (float *) w->out;
    MPI_Comm_size(w->comm, &ranks);
    for (int i = 0, count = w->count; i < count; i++) {
        sums[i] /= (float) ranks;
    }
    return error;
}

static const char *average_of(workload_t *w, const char *type)
{
    w->type = mpi_type_named(type);
    w->op = OP_AVG;
    w->op_handle = mpi_op(OP_AVG);
    return NULL;
}

static const char *average_floats(workload_t *w) { return average_of(w, "MPI_FLOAT"); }
static const char *average_f16(workload_t *w) { return average_of(w, "MPIX_FLOAT16"); }
static const char *average_bf16(workload_t *w) { return average_of(w, "MPIX_BFLOAT16"); }

static const char *share_buffers(workload_t *w)
{
    enum { LINE = 64 };
    size_t offset = (uintptr_t) w->in % LINE, stride = (bytes_of(w) / LINE + 2) * LINE;
    MPIX_Alloc_shared((MPI_Aint) (2 * stride), w->comm, &w->state);
    w->in = (char *) w->state + offset;
    w->out = w->in + stride;
    return NULL;
}

static void free_shared_buffers(workload_t *w) { MPIX_Free_shared(w->state); }

static int call_add_on_one_rank(const workload_t *w)
{
    int rank;
    MPI_Comm_rank(w->comm, &rank);
    return rank == 0 ? call_reduce_local(w) : MPI_SUCCESS;
}

static const timed_call_t in_shared_buffers = {.call = call_allreduce,
                                               .begin = share_buffers,
                                               .end = free_shared_buffers},
                          local_add = {.call = call_add_on_one_rank},
                          sum_then_divide = {.call = call_sum_then_divide},
                          float_average = {.call = call_allreduce, .begin = average_floats},
                          f16_average = {.call = call_allreduce, .begin = average_f16},
                          bf16_average = {.call = call_allreduce, .begin = average_bf16};

#define MANY(timed, numbers, bytes) \
    OVER_STOCK(timed), .scope = FIXED, .requests = numbers, .sizes = bytes, .calls = 1

/* clang-format off */
const bench_case_t bench_cases[] = {
    {"average", "MPIX_AVG, against our MPI_SUM and a divide loop", "mpix",
     .baseline = {OURS, &sum_then_divide}, .ours = {OURS, &float_average}, .scope = FLOAT_SUM},
    {"average-vs-sum", "MPIX_AVG, against our MPI_SUM; fresh input", "mpix",
     .baseline = {OURS, &timed_allreduce}, .ours = {OURS, &float_average}, .scope = FLOAT_SUM,
     .fresh_input = true},
    {"average-float16", "MPIX_AVG of float16, against as many floats; fresh input", "mpix",
     .baseline = {OURS, &float_average}, .ours = {OURS, &f16_average}, .scope = FLOAT_SUM,
     .sizes = "2097152e", .fresh_input = true},
    {"average-bfloat16", "MPIX_AVG of bfloat16, against as many floats; fresh input", "mpix",
     .baseline = {OURS, &float_average}, .ours = {OURS, &bf16_average}, .scope = FLOAT_SUM,
     .sizes = "2097152e", .fresh_input = true},
    {"shared", "MPI_Allreduce in MPIX_Alloc_shared's buffers, against ordinary ones; fresh input",
     "fused", .baseline = {OURS, &timed_allreduce}, .ours = {OURS, &in_shared_buffers}, .scope = REAL_SUM,
     .sizes = "256K,1M,4M,32M", .fresh_input = true},
    {"shared-vs-local", "the same, against one MPI_Reduce_local on one rank; fresh input", "fused",
     .baseline = {OURS, &local_add}, .ours = {OURS, &in_shared_buffers}, .scope = REAL_SUM,
     .sizes = "4M,32M", .fresh_input = true},

    {"idle-layers", "MPI_Allreduce, against ours without coll/mpix and coll/ordered", "mpix",
     .baseline = {FUSED_ALONE, &timed_allreduce}, .ours = {OURS, &timed_allreduce}, .scope = SHORT_ONLY},
    {"idle-layers-unfused", "MPI_Allreduce without coll/fused", "mpix",
     .baseline = {STOCK, &timed_allreduce}, .ours = {NO_FUSED, &timed_allreduce}, .scope = SHORT_ONLY},
    {"dup-once", "MPI_Comm_dup, one MPI_Allreduce and MPI_Comm_free", OVER_STOCK(&timed_dup_once),
     .scope = FIXED, .sizes = "8,512"},
    {"dup-many", "the same with 100 reductions", OVER_STOCK(&timed_dup_many), .scope = FIXED,
     .sizes = "8,512"},
    {"dup-reduces", "the same with MPI_Reduce, so that the ranks never meet",
     OVER_STOCK(&timed_dup_reduces), .scope = FIXED, .sizes = "8,4K,16K,256K"},
    {"window", "MPI_Win_create, MPI_Win_fence and MPI_Win_free", OVER_STOCK(&timed_window),
     .scope = FIXED, .sizes = "512"},
    {"file", "MPI_File_open, MPI_File_write_at_all and MPI_File_close", OVER_STOCK(&timed_file),
     .scope = FIXED, .sizes = "512"},
    {"busy-thread", "MPI_Allreduce beside a busy thread; ranks are 20 us late in turn",
     OVER_STOCK(&timed_busy), .scope = FIXED, .sizes = "8", .calls = 1000},
    {"user-struct", "MPI_Allreduce with a user's op on structs of a double and an int",
     OVER_STOCK(&timed_struct_allreduce), .scope = FIXED, .sizes = "50e,500e"},
    {"user-struct-reduce", "the same with MPI_Reduce", OVER_STOCK(&timed_struct_reduce),
     .scope = FIXED, .sizes = "50e,500e"},
    {"user-vector", "MPI_Allreduce with a user's op on one element: so many doubles, with gaps",
     OVER_STOCK(&timed_vector_allreduce), .scope = FIXED, .sizes = "16e,100e,1000e"},
    {"user-vector-reduce", "the same with MPI_Reduce", OVER_STOCK(&timed_vector_reduce),
     .scope = FIXED, .sizes = "16e,100e,1000e"},
    {"user-deterministic", "MPI_Allreduce with a user's sum and mpix_deterministic", "ordered",
     .baseline = {STOCK, &timed_user_op}, .ours = {ORDERED, &timed_user_op}, .scope = FIXED,
     .sizes = "16K,1M,32M"},

    {"polled", "MPI_Iallreduce, tested after every 2 ms of work",
     MANY(&timed_polled, "1", "1600K,16M"), .tests_per_call = tests_per_call},
    {"polled-many", "the same with many at once", MANY(&timed_polled, "6,64", "64K"),
     .tests_per_call = tests_per_call},
    {"in-flight", "many MPI_Iallreduces, then MPI_Waitall", MANY(&timed_in_flight, "500,5000", "8,2400,64K")},
    {"persistent-churn", "persistent requests, each made, run once and freed in its turn",
     MANY(&timed_churn, "3000,30000", "8")},
    {"persistent-kept", "persistent requests, all made, then each run once, then all freed",
     MANY(&timed_kept, "3000,30000", "8")},
    {"persistent-together", "MPI_Startall and MPI_Waitall of persistent requests",
     MANY(&timed_together, "600,6000", "1K")},
    {"threads", "12 threads a rank, each making MPI_Allreduces on its own communicator",
     MANY(&timed_threads, "10,100", "8")},
};
/* clang-format on */

const int bench_case_count = COUNT_OF(bench_cases);
