#include "bench_cases.h"

#include <stdio.h>
#include <string.h>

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

static const form_t in_shared_buffers = {.call = call_allreduce,
                                         .begin = share_buffers,
                                         .end = free_shared_buffers},
                    local_add = {.call = call_add_on_one_rank},
                    sum_then_divide = {.call = call_sum_then_divide},
                    float_average = {.call = call_allreduce, .begin = average_floats},
                    f16_average = {.call = call_allreduce, .begin = average_f16},
                    bf16_average = {.call = call_allreduce, .begin = average_bf16};

#define PLAIN (&reduction_forms[ALLREDUCE][BLOCKING])
#define OVER_STOCK(form) .baseline = {STOCK, form}, .ours = {OURS, form}
#define MANY(form, numbers, bytes) \
    OVER_STOCK(form), .scope = FIXED, .requests = numbers, .sizes = bytes, .calls = 1

/* clang-format off */
const bench_case_t bench_cases[] = {
    {"allreduce", "MPI_Allreduce", OVER_STOCK(PLAIN)},
    {"reduce", "MPI_Reduce", OVER_STOCK(&reduction_forms[REDUCE][BLOCKING])},
    {"iallreduce", "MPI_Iallreduce and MPI_Wait", OVER_STOCK(&reduction_forms[ALLREDUCE][NON_BLOCKING])},
    {"persistent", "MPI_Start and MPI_Wait of a persistent Allreduce",
     OVER_STOCK(&reduction_forms[ALLREDUCE][PERSISTENT])},
    {"user-op", "MPI_Allreduce with a user's op, compiled with -O3", OVER_STOCK(&user_op_form),
     .scope = REAL_SUM},
    {"scan", "MPI_Scan", OVER_STOCK(&reduction_forms[SCAN][BLOCKING])},
    {"exscan", "MPI_Exscan", OVER_STOCK(&reduction_forms[EXSCAN][BLOCKING])},
    {"reduce-scatter-block", "MPI_Reduce_scatter_block; the size is each rank's input",
     OVER_STOCK(&reduction_forms[REDUCE_SCATTER_BLOCK][BLOCKING])},
    {"deterministic", "MPI_Allreduce with mpix_deterministic", "ordered",
     .baseline = {STOCK, PLAIN}, .ours = {ORDERED, PLAIN}},
    {"deterministic-unfused", "the same without coll/fused", "ordered",
     .baseline = {STOCK, PLAIN}, .ours = {ORDERED_NO_FUSED, PLAIN}},

    {"average", "MPIX_AVG, against our MPI_SUM and a divide loop", "mpix",
     .baseline = {OURS, &sum_then_divide}, .ours = {OURS, &float_average}, .scope = FLOAT_SUM},
    {"average-vs-sum", "MPIX_AVG, against our MPI_SUM; fresh input", "mpix",
     .baseline = {OURS, PLAIN}, .ours = {OURS, &float_average}, .scope = FLOAT_SUM,
     .fresh_input = true},
    {"average-float16", "MPIX_AVG of float16, against as many floats; fresh input", "mpix",
     .baseline = {OURS, &float_average}, .ours = {OURS, &f16_average}, .scope = FLOAT_SUM,
     .sizes = "2097152e", .fresh_input = true},
    {"average-bfloat16", "MPIX_AVG of bfloat16, against as many floats; fresh input", "mpix",
     .baseline = {OURS, &float_average}, .ours = {OURS, &bf16_average}, .scope = FLOAT_SUM,
     .sizes = "2097152e", .fresh_input = true},
    {"shared", "MPI_Allreduce in MPIX_Alloc_shared's buffers, against ordinary ones; fresh input",
     "fused", .baseline = {OURS, PLAIN}, .ours = {OURS, &in_shared_buffers}, .scope = REAL_SUM,
     .sizes = "256K,1M,4M,32M", .fresh_input = true},
    {"shared-vs-local", "the same, against one MPI_Reduce_local on one rank; fresh input", "fused",
     .baseline = {OURS, &local_add}, .ours = {OURS, &in_shared_buffers}, .scope = REAL_SUM,
     .sizes = "4M,32M", .fresh_input = true},

    {"idle-layers", "MPI_Allreduce, against ours without coll/mpix and coll/ordered", "mpix",
     .baseline = {FUSED_ALONE, PLAIN}, .ours = {OURS, PLAIN}, .scope = SHORT_ONLY},
    {"idle-layers-unfused", "MPI_Allreduce without coll/fused", "mpix",
     .baseline = {STOCK, PLAIN}, .ours = {NO_FUSED, PLAIN}, .scope = SHORT_ONLY},
    {"report", "MPI_Allreduce with the report on, against ours with it off; it runs alone", "fused",
     .baseline = {OURS, PLAIN}, .ours = {OURS, &reported_form}, .sizes = "8"},
    {"dup-once", "MPI_Comm_dup, one MPI_Allreduce and MPI_Comm_free", OVER_STOCK(&dup_once_form),
     .scope = FIXED, .sizes = "8,512"},
    {"dup-many", "the same with 100 reductions", OVER_STOCK(&dup_many_form), .scope = FIXED,
     .sizes = "8,512"},
    {"window", "MPI_Win_create, MPI_Win_fence and MPI_Win_free", OVER_STOCK(&window_form),
     .scope = FIXED, .sizes = "512"},
    {"file", "MPI_File_open, MPI_File_write_at_all and MPI_File_close", OVER_STOCK(&file_form),
     .scope = FIXED, .sizes = "512"},
    {"busy-thread", "MPI_Allreduce beside a busy thread; ranks are 20 us late in turn",
     OVER_STOCK(&busy_form), .scope = FIXED, .sizes = "8", .calls = 1000},
    {"user-struct", "MPI_Allreduce with a user's op on structs of a double and an int",
     OVER_STOCK(&struct_allreduce_form), .scope = FIXED, .sizes = "50e,500e"},
    {"user-struct-reduce", "the same with MPI_Reduce", OVER_STOCK(&struct_reduce_form),
     .scope = FIXED, .sizes = "50e,500e"},

    {"polled", "MPI_Iallreduce, tested after every 2 ms of work", MANY(&polled_form, "1", "1600K,16M")},
    {"polled-many", "the same with many at once", MANY(&polled_form, "6,64", "64K")},
    {"in-flight", "many MPI_Iallreduces, then MPI_Waitall", MANY(&in_flight_form, "500,5000", "8")},
    {"persistent-churn", "persistent requests, each made, run once and freed in its turn",
     MANY(&churn_form, "3000,30000", "8")},
    {"persistent-kept", "persistent requests, all made, then each run once, then all freed",
     MANY(&kept_form, "3000,30000", "8")},
    {"persistent-together", "MPI_Startall and MPI_Waitall of persistent requests",
     MANY(&together_form, "600,6000", "1K")},
    {"threads", "12 threads a rank, each making MPI_Allreduces on its own communicator",
     MANY(&threads_form, "10,100", "8")},
};
/* clang-format on */

const int bench_case_count = COUNT_OF(bench_cases);

bool is_case(const char *name)
{
    bool found = false;
    for (int i = 0; i < bench_case_count; i++) {
        found = found || filter_accepts(name, bench_cases[i].name);
    }
    return found;
}

void list_cases(void)
{
    puts("The baseline is stock Open MPI, unless another is named.");
    for (int i = 0; i < bench_case_count; i++) {
        printf("  %-22s %s\n", bench_cases[i].name, bench_cases[i].meaning);
    }
}
