/* The summary of a job's reductions that op_avx_report and op_avx_report_file ask for. */
#ifndef OP_AVX_REPORT_H
#define OP_AVX_REPORT_H

#include "ompi/mca/op/avx/op_avx.h"

typedef struct {
    char op[MPI_MAX_OBJECT_NAME], type[MPI_MAX_OBJECT_NAME];
    int size_class;
    avxplus_path_t path;
    char call[32];
    avxplus_reason_t reason;
} op_avx_row_key_t;

typedef struct {
    op_avx_row_key_t key; /* first, so that rows compare as keys */
    unsigned long long calls, bytes;
    double seconds;
} op_avx_row_t;

/* The sums over some ranks. */
typedef struct {
    int ranks;
    double seconds;     /* from MPI_Init to MPI_Finalize */
    op_avx_row_t *rows; /* sorted */
    size_t row_count;
} op_avx_tally_t;

static const struct {
    size_t up_to;
    const char *name;
} op_avx_size_classes[] = {{64, "<= 64 B"},
                           {4 << 10, "<= 4 KiB"},
                           {256 << 10, "<= 256 KiB"},
                           {16 << 20, "<= 16 MiB"},
                           {SIZE_MAX, "> 16 MiB"}};

/* tally.c */
void op_avx_add_row(op_avx_tally_t *tally, const op_avx_row_t *row);

/* caller.c: whether Open MPI or avxplus makes the running reduction for its own ends. */
bool op_avx_is_internal_collective(const ompi_datatype_t *type);
bool op_avx_is_internal_kernel(const ompi_datatype_t *type);

/* formats.c */
void op_avx_print_rank(FILE *out, const op_avx_tally_t *own, int rank);
void op_avx_print_job(FILE *out, const op_avx_tally_t *job);
void op_avx_print_csv(FILE *out, const op_avx_tally_t *job);
void op_avx_print_json(FILE *out, const op_avx_tally_t *job);

#endif
