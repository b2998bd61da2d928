/* What the benchmarks and tune share. */
#ifndef AVXPLUS_BENCH_H
#define AVXPLUS_BENCH_H

#include "tool.h"

#include "ompi/tools/verify/timing.h"

typedef struct {
    const char *cases, *ops, *types, *flavors, *requests;
    size_spec_t sizes[MAX_SIZES];
    int size_count;
    size_t offsets[2];
    int offset_count;
    bool sizes_given, csv, thorough, random;
    bool overview; /* one screen of gains, in place of the rows */
} bench_options_t;

#define SEE_INFO "; \"avxplus info\" lists them"

/* These exit after a mistake. The list of sizes may be NULL, and the last needs MPI to run. */
void read_size_option(bench_options_t *options, const char *list);
void read_offset_option(bench_options_t *options, const char *list);
void require_known_ops_and_types(const bench_options_t *options);

const char *default_collective_sizes(const bench_options_t *options);

/* One entry of the dispatch table. */
typedef struct {
    op_avx_kernel_t kernel;
    ompi_op_base_module_t *module;
} table_entry_t;

table_entry_t entry_in_force(MPI_Op op, MPI_Datatype type);
/* What the host would have there without us. */
table_entry_t stock_entry(MPI_Op op, MPI_Datatype type);
/* What we would have there without the report. */
table_entry_t unobserved_entry(int op, MPI_Datatype type);

/* While they are hidden, the host cannot give our coll components to a new communicator, not even
 * to one that it makes for itself, which no info key reaches. */
void hide_coll_components(bool hide);
/* A copy of MPI_COMM_WORLD that only the host's components serve. */
MPI_Comm comm_of_host(void);

enum { MOST_BATCHES = 600 };

typedef struct {
    workload_t workload;
    table_entry_t entry; /* of the workload's op, or of MPI_SUM for an extension; zero for ours */
    bool host_alone;     /* communicators that it makes get none of our components */
    bool bypass_layers;  /* MPI_Reduce_local skips coll/mpix, as it would without us */
    bool random;         /* each batch is one call, on new pairs of random operands */
    long calls;          /* in a batch; 0 lets the race choose */
    double seconds;      /* per call, in the best batch */
    double batches[MOST_BATCHES]; /* the same for each of the first batches */
    int batch_count;
} contender_t;

/* Times the contenders in turn, in short batches, because the machine's speed drifts. Racing the
 * same contenders again adds to their batches. */
void race(contender_t *contenders, int count, double batch_seconds, int rounds);

/* Per call, in the median batch. */
double median_seconds(const contender_t *contender);

/* On a terminal only. Ends when done reaches total. */
void show_progress(int done, int total);

/* The first line of a table that has a column for each size, without its end. */
void print_size_heading(const bench_options_t *options, const char *corner, int width);

/* These return the number of rows printed. */
int bench_kernels(const bench_options_t *options);
int bench_collectives(const bench_options_t *options);

/* A bare loop with a kernel's loads and stores, for each width of vector. */
op_avx_reduce2_fn *limit_loop(op_avx_flavor_t flavor);

#endif
