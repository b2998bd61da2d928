/* The exact sums through MPI. Usage: exact SCENARIO */
#include "ompi/mpiext/reduce/mpix_reduce.h"

#include <complex.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ompi/tools/verify/functions.h"
#include "ompi/tools/verify/properties.h"

#define WORLD MPI_COMM_WORLD

/* Outside the components' build, it needs only mpi.h and the library. */
#ifndef AVXPLUS_PLUGIN
#include "test/common/scenario.h"
#define run_watched_scenario run_scenario
#define TOOK(path) false
#else
#include "exact_cases.h"
#include "test/common/watched.h"

/* Stands between the library and its kernels, to count the terms that reach them. */
static const exact_table_t *served_by;
static size_t terms_served;

#define DEFINE_SPY(kind)                                                                         \
    static void spy_##kind(exact_accumulator_t *acc, const char *x, const char *y, size_t count) \
    {                                                                                            \
        terms_served += count;                                                                   \
        served_by->add[kind](acc, x, y, count);                                                  \
    }
DEFINE_SPY(0)
DEFINE_SPY(1)
DEFINE_SPY(2)
DEFINE_SPY(3)

static void spy_on_kernels(void)
{
    static exact_table_t spy = {.add = {spy_0, spy_1, spy_2, spy_3}};
    served_by = mpix_exact_kernels();
    spy.flavor = served_by->flavor;
    mpix_force_exact_kernels(&spy);
}

/* Every rank draws the same cuts, some of which leave a rank nothing. */
static size_t my_share(size_t count, rng_t *rng, size_t *first)
{
    size_t mine = 0, at = 0;
    for (int r = 0; r < size; r++) {
        size_t share = r == size - 1
                           ? count - at
                           : random_below(rng, count - at + 1) * (random_below(rng, 4) > 0);
        if (r == rank) {
            *first = at;
            mine = share;
        }
        at += share;
    }
    return mine;
}

/* The reference is the scalar kernel on the whole array, which exact_kernels holds to MPFR. The
 * digest must not depend on the number of ranks, their hosts or their flavors. */
static void same_bits(void)
{
    static exact_case_t c;
    static double x[MAX_TERMS], y[MAX_TERMS];
    const char *seed = getenv("AVXPLUS_TEST_SEED");
    rng_t data = {seed ? strtoull(seed, NULL, 10) : 1}, layout = {(uint64_t) size};
    uint64_t digest = 0;
    size_t my_terms = 0;
    spy_on_kernels();
    for (int trial = 0; trial < 120; trial++) {
        exact_terms_t kind = trial % EXACT_TERMS_COUNT;
        size_t bytes = exact_bytes(kind), first = 0;
        MPI_Datatype type = bytes == sizeof(float) ? MPI_FLOAT : MPI_DOUBLE;
        uint64_t expected = 0, at_once = 0, piecewise = 0;
        exact_accumulator_t whole = {0};
        make_case(&c, kind, trial % 3 ? 200 : 20000, &data);
        store_numbers(x, c.x, c.count, kind);
        store_numbers(y, c.y, c.count, kind);
        exact_add(exact_table_scalar.add[kind], &whole, x, y, c.count);
        exact_round(&whole, &expected, bytes);

        shuffle_case(&c, &layout);
        MPI_Count n = (MPI_Count) my_share(c.count, &layout, &first);
        store_numbers(x, c.x + first, (size_t) n, kind);
        store_numbers(y, c.y + first, (size_t) n, kind);
        MPIX_Exact acc = {0};
        if (exact_is_dot(kind)) {
            MPIX_Dot_exact(x, y, n, 1, 0, 0, type, &at_once, WORLD);
            MPIX_Exact_add_dot(&acc, x, y, n, type);
        } else {
            MPIX_Sum_exact(x, n, 1, 0, type, &at_once, WORLD);
            MPIX_Exact_add(&acc, x, n, type);
        }
        MPI_Allreduce(MPI_IN_PLACE, &acc, 1, MPIX_EXACT, MPIX_SUM_EXACT, WORLD);
        MPIX_Exact_round(&acc, &piecewise, type);
        EXPECT(at_once == expected && piecewise == expected);
        digest = digest * 1000003 + at_once;
        my_terms += 2 * (size_t) n;
    }
    EXPECT(terms_served == my_terms);
    printf("digest %016llx by %s%s\n", (unsigned long long) digest,
           probe_service() ? "" : "the library's ", MPIX_Exact_flavor());
}
#endif

/* Field f holds 2^100, f and -2^100, and then a NaN that must not be read as a term. */
static void fields(void)
{
    enum { FIELDS = 66000, STRIDE = 4 }; /* more than one collective takes */
    static double x[FIELDS][STRIDE], sums[FIELDS + 1];
    const double weights[] = {3, 2, 3};
    for (int f = 0; f < FIELDS; f++) {
        memcpy(x[f], (double[]){0x1p100, f, -0x1p100, NAN}, sizeof x[f]);
    }
    sums[FIELDS] = -1;
    MPIX_Sum_exact(x, 3, FIELDS, STRIDE, MPI_DOUBLE, sums, WORLD);
    for (int f = 0; f <= FIELDS; f++) {
        EXPECT(sums[f] == (f < FIELDS ? f * size : -1));
    }
    MPIX_Dot_exact(x, weights, 3, 5, STRIDE, 0, MPI_DOUBLE, sums, WORLD);
    EXPECT(sums[0] == 0 && sums[4] == 8 * size && sums[5] == 5 * size);
    MPIX_Dot_exact(&x[0][1], &x[0][1], 1, 3, STRIDE, 2 * (MPI_Count) STRIDE, MPI_DOUBLE, sums,
                   WORLD);
    EXPECT(sums[1] == 2 * size && sums[2] == 8 * size);
    MPIX_Sum_exact(NULL, 0, 2, 0, MPI_DOUBLE, sums, WORLD);
    EXPECT(sums[0] == 0 && !signbit(sums[0]) && sums[1] == 0);
    EXPECT(MPIX_Sum_exact(NULL, 5, 0, 0, MPI_DOUBLE, NULL, WORLD) == MPI_SUCCESS);
}

static void other_types(void)
{
    const float complex small[2][3] = {{1e30F + I, 1 + 1e30F * I, -1e30F - 1e30F * I},
                                       {2, 3 * I, 0}};
    const double complex large[] = {1e300 + 2 * I, 1 + 1e300 * I, -1e300 - 1e300 * I};
    float complex small_sums[2];
    double complex large_sum;
    MPIX_Sum_exact(small, 3, 2, 3, MPI_C_FLOAT_COMPLEX, small_sums, WORLD);
    MPIX_Sum_exact(large, 3, 1, 0, MPI_C_DOUBLE_COMPLEX, &large_sum, WORLD);
    EXPECT(small_sums[0] == size * (1 + I) && small_sums[1] == size * (2 + 3 * I));
    EXPECT(large_sum == size * (1 + 2 * I));

    int fortran_bytes;
    MPI_Type_size(MPI_DOUBLE_PRECISION, &fortran_bytes);
    if (fortran_bytes == sizeof(double)) {
        MPI_Datatype types[] = {MPI_DOUBLE_PRECISION, MPI_DATATYPE_NULL};
        MPI_Type_create_f90_real(15, MPI_UNDEFINED, &types[1]);
        for (int i = 0; i < 2; i++) {
            double sum;
            MPIX_Sum_exact(large, 6, 1, 0, types[i], &sum, WORLD);
            EXPECT(sum == 3 * size);
        }
        float sum;
        MPIX_Sum_exact(small, 6, 1, 0, MPI_REAL, &sum, WORLD);
        MPIX_Sum_exact(large, 3, 1, 0, MPI_DOUBLE_COMPLEX, &large_sum, WORLD);
        EXPECT(sum == (float) (2 * size) && large_sum == size * (1 + 2 * I));
    }
}

static void intercommunicator(void)
{
    MPI_Comm half, inter;
    enum { FIELDS = 300 }; /* more than one collective takes */
    double mine = rank, theirs[FIELDS];
    MPI_Comm_split(WORLD, rank > 0, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank == 0, 0, &inter);
    MPIX_Sum_exact(&mine, 1, FIELDS, 0, MPI_DOUBLE, theirs, inter);
    EXPECT(theirs[0] == (rank ? 0 : size * (size - 1) / 2.0) && theirs[FIELDS - 1] == theirs[0]);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

static void arguments(void)
{
    fields();
    other_types();
    intercommunicator();
}

/* Each rank's element i holds 2^900 and i + 1. */
static void expect_ranks(const MPIX_Exact *acc, int count, int first, int ranks)
{
    for (int i = 0; i < count; i++) {
        MPIX_Exact copy = acc[i];
        double sum;
        MPIX_Exact_add(&copy, &(double){ranks * -0x1p900}, 1, MPI_DOUBLE);
        MPIX_Exact_round(&copy, &sum, MPI_DOUBLE);
        EXPECT(sum == (double) ranks * (first + i + 1));
    }
}

static void reduce(kind_t kind, form_t form, const arguments_t *call, bool by_engine)
{
    MPI_Request request = MPI_REQUEST_NULL;
    memset(call->out, 0, (size_t) (call->count * size) * sizeof(MPIX_Exact));
    (void) TOOK(FUSED);
    call_function(kind, form, call, &request);
    if (form == PERSISTENT) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Start(&request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form == PERSISTENT) {
        MPI_Request_free(&request);
    }
    EXPECT(!by_engine || TOOK(FUSED));
}

static void reduce_in_form(MPI_Comm comm, form_t form, int count, bool by_engine)
{
    int total = count * size, counts[size];
    MPIX_Exact *in = calloc((size_t) total, sizeof *in), *out = calloc((size_t) total, sizeof *out);
    EXPECT(in && out);
    for (int i = 0; i < total; i++) {
        MPIX_Exact_add(&in[i], (double[]){0x1p900, i + 1}, 2, MPI_DOUBLE);
        counts[i % size] = count;
    }
    arguments_t call = {.in = in,
                        .out = out,
                        .count = count,
                        .counts = counts,
                        .type = MPIX_EXACT,
                        .op = MPIX_SUM_EXACT,
                        .root = size - 1,
                        .comm = comm};
    reduce(ALLREDUCE, form, &call, by_engine);
    expect_ranks(out, count, 0, size);
    reduce(REDUCE, form, &call, by_engine);
    expect_ranks(out, rank == size - 1 ? count : 0, 0, size);
    reduce(SCATTER, form, &call, by_engine);
    expect_ranks(out, count, rank * count, size);
    reduce(SCATTER_BLOCK, form, &call, by_engine);
    expect_ranks(out, count, rank * count, size);
    reduce(SCAN, form, &call, by_engine);
    expect_ranks(out, count, 0, rank + 1);
    reduce(EXSCAN, form, &call, by_engine);
    expect_ranks(out, rank ? count : 0, 0, rank);

    MPIX_Op_identity(out, count, MPIX_EXACT, MPIX_SUM_EXACT);
    MPI_Reduce_local(in, out, count, MPIX_EXACT, MPIX_SUM_EXACT);
    expect_ranks(out, count, 0, 1);
    free(in);
    free(out);
}

/* As for any op of a user's, the host serves a long vector unless the order is promised. */
static void reduce_in_all_forms(bool by_engine)
{
    MPI_Comm deterministic = dup_with(WORLD, DETERMINISTIC_KEY, "true");
    for (form_t form = 0; form < FORM_COUNT; form++) {
        reduce_in_form(WORLD, form, 1, by_engine);
        reduce_in_form(WORLD, form, 301, false);
        reduce_in_form(deterministic, form, 301, by_engine);
    }
    MPI_Comm_free(&deterministic);
}

static void forms(void) { reduce_in_all_forms(false); }
static void forms_by_engine(void) { reduce_in_all_forms(true); }

static void refusals(void)
{
    const double x[] = {1, 2};
    double sum = -1;
    MPIX_Exact acc = {0}, empty = {0}, garbage;
    memset(&garbage, 0xa5, sizeof garbage);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EXPECT(MPIX_Sum_exact(x, -1, 1, 0, MPI_DOUBLE, &sum, WORLD) == MPI_ERR_COUNT);
    EXPECT(MPIX_Sum_exact(x, LLONG_MAX, 1, 0, MPI_DOUBLE, &sum, WORLD) == MPI_ERR_COUNT);
    EXPECT(MPIX_Sum_exact(x, 1, -1, 0, MPI_DOUBLE, &sum, WORLD) == MPI_ERR_COUNT);
    EXPECT(MPIX_Sum_exact(x, 1, 2, -1, MPI_DOUBLE, &sum, WORLD) == MPI_ERR_ARG);
    EXPECT(MPIX_Sum_exact(NULL, 1, 1, 0, MPI_DOUBLE, &sum, WORLD) == MPI_ERR_BUFFER);
    EXPECT(MPIX_Sum_exact(MPI_IN_PLACE, 1, 1, 0, MPI_DOUBLE, &sum, WORLD) == MPI_ERR_BUFFER);
    EXPECT(MPIX_Sum_exact(x, 1, 1, 0, MPI_DOUBLE, NULL, WORLD) == MPI_ERR_BUFFER);
    EXPECT(MPIX_Sum_exact(x, 1, 1, 0, MPI_DOUBLE, &sum, MPI_COMM_NULL) == MPI_ERR_COMM);
    const MPI_Datatype wrong[] = {MPI_INT64_T, MPI_LONG_DOUBLE, MPIX_BFLOAT16, MPI_DATATYPE_NULL};
    for (int i = 0; i < 4; i++) {
        EXPECT(MPIX_Sum_exact(x, 1, 1, 0, wrong[i], &sum, WORLD) == MPI_ERR_TYPE);
        EXPECT(MPIX_Exact_add(&acc, x, 1, wrong[i]) == MPI_ERR_TYPE);
        EXPECT(MPIX_Exact_round(&acc, &sum, wrong[i]) == MPI_ERR_TYPE);
    }
    EXPECT(MPIX_Sum_exact_mixed(x, 1, 1, 0, MPI_C_FLOAT_COMPLEX, &sum, MPI_DOUBLE, WORLD)
           == MPI_ERR_TYPE);
    EXPECT(MPIX_Exact_add_dot(&acc, x, x, 1, MPI_C_FLOAT_COMPLEX) == MPI_ERR_TYPE);
    EXPECT(MPIX_Exact_merge(&acc, &garbage) == MPI_ERR_ARG);
    EXPECT(MPIX_Dot_exact(x, NULL, 1, 1, 0, 0, MPI_DOUBLE, &sum, WORLD) == MPI_ERR_BUFFER);
    EXPECT(MPIX_Exact_add(NULL, x, 1, MPI_DOUBLE) == MPI_ERR_ARG);
    EXPECT(MPIX_Exact_add(&garbage, x, 1, MPI_DOUBLE) == MPI_ERR_ARG);
    EXPECT(MPIX_Exact_add_dot(&acc, x, x, -1, MPI_DOUBLE) == MPI_ERR_COUNT);
    EXPECT(MPIX_Exact_round(&acc, NULL, MPI_DOUBLE) == MPI_ERR_BUFFER);
    int status;
    MPI_Error_class(MPI_Allreduce(MPI_IN_PLACE, &acc, 1, MPIX_EXACT, MPI_SUM, WORLD), &status);
    EXPECT(status == MPI_ERR_OP);

    /* One rank's mistake leaves nobody waiting, and nobody with a sum. */
    static double sums[70000];
    for (int fields = 1; fields <= 70000; fields += 69999) {
        status = MPIX_Sum_exact(x, rank ? 2 : -2, fields, 0, MPI_DOUBLE, sums, WORLD);
        EXPECT(status == (rank ? MPI_ERR_ARG : MPI_ERR_COUNT) && sums[0] + sums[fields - 1] == 0);
    }
    EXPECT(sum == -1 && memcmp(&acc, &empty, sizeof acc) == 0);
}

static void fatal_refusal(void) { MPIX_Sum_exact(&rank, 1, 1, 0, MPI_INT, &size, WORLD); }

static void wrong_type(void)
{
    double value = 1;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EXPECT(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPIX_SUM_EXACT, WORLD) == MPI_ERR_OP);
    EXPECT(value == 1);
}

/* One piece of memory, mapped over and over. */
static void above_int_max(void)
{
    const size_t piece = 1 << 20, pieces = 2049, bytes = piece * sizeof(float);
    int file = memfd_create("ones", 0);
    char *x = mmap(NULL, pieces * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(file >= 0 && ftruncate(file, (off_t) bytes) == 0 && x != MAP_FAILED);
    for (size_t i = 0; i < pieces; i++) {
        EXPECT(mmap(x + i * bytes, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0)
               != MAP_FAILED);
    }
    for (size_t i = 0; i < piece; i++) {
        ((float *) (void *) x)[i] = 0x1.fffffep0F;
    }
    MPIX_Exact acc = {0};
    double sum;
    MPI_Count n = (MPI_Count) (pieces * piece - 16);
    MPIX_Exact_add(&acc, x, n, MPI_FLOAT);
    MPIX_Exact_round(&acc, &sum, MPI_DOUBLE);
    EXPECT(n > INT_MAX && sum == (double) n * 0x1.fffffep0);
}

static void *add_wide_terms(void *acc)
{
    static const double x[256] = {0x1p-500, 3, 0x1p500}, y[256] = {0x1p500, 1, 0x1p-100};
    MPIX_Exact_add_dot(acc, x, y, 256, MPI_DOUBLE);
    return NULL;
}

static void threads(void)
{
    enum { THREADS = 4 };
    MPIX_Exact acc[THREADS + 1] = {0};
    pthread_t ids[THREADS];
    pthread_attr_t small_stack;
    double sum;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, (size_t) PTHREAD_STACK_MIN);
    for (int i = 0; i < THREADS; i++) {
        EXPECT(pthread_create(&ids[i], &small_stack, add_wide_terms, &acc[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(ids[i], NULL);
    }
    for (int i = 0; i < THREADS; i++) {
        MPI_Reduce_local(&acc[i], &acc[THREADS], 1, MPIX_EXACT, MPIX_SUM_EXACT);
    }
    MPIX_Exact_add(&acc[THREADS], &(double){THREADS * -0x1p400}, 1, MPI_DOUBLE);
    MPIX_Exact_round(&acc[THREADS], &sum, MPI_DOUBLE);
    EXPECT(sum == 4 * THREADS);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
#ifdef AVXPLUS_PLUGIN
        {"same-bits", same_bits},
#endif
        {"arguments", arguments},
        {"forms", forms},
        {"forms-by-engine", forms_by_engine},
        {"refusals", refusals},
        {"fatal-refusal", fatal_refusal},
        {"wrong-type", wrong_type},
        {"above-int-max", above_int_max},
        {"threads", threads}};
    return run_watched_scenario(argc, argv, scenarios, sizeof scenarios / sizeof *scenarios);
}
