/* What only the Python module calls. It has checked the shapes. */
#include "ompi/mpiext/reduce/exact/exact.h"
#include "ompi/mpiext/reduce/mpix_reduce_bindings.h"

/* A sum has no y, and an accumulator's terms have no results. */
typedef struct {
    const char *x, *y, *mask;
    char *results;
    mpix_axis_t *axes;
    int summed_rank, field_rank, conjugated, takes_peers_type;
    MPI_Fint x_type, y_type, result_type;
} arrays_t;

#pragma GCC visibility push(default)
/* By which Python sees that mpi4py uses the same MPI; 0 if this one is not running. */
uintptr_t mpix_world_py(void);
const char *mpix_cause_py(void);
/* Stores the type of the results. */
int mpix_reduce_arrays_py(const arrays_t *arrays, MPI_Fint comm, mpix_number_t *result_number);
/* Takes part in a sum whose arguments Python has refused, so that the other ranks fail too. */
void mpix_refuse_sum_py(MPI_Fint comm);
int mpix_add_arrays_py(const arrays_t *arrays, MPIX_Exact *acc);
int mpix_exact_round_py(const MPIX_Exact *acc, void *result, MPI_Fint type);
#pragma GCC visibility pop

uintptr_t mpix_world_py(void) { return mpix_own_mpi_runs() ? (uintptr_t) MPI_COMM_WORLD : 0; }

const char *mpix_cause_py(void) { return mpix_take_cause(); }

static mpix_number_t number_of(MPI_Fint type) { return mpix_number_in(PMPI_Type_f2c(type)); }

static mpix_call_t call_of(const char *function, const arrays_t *a)
{
    return (mpix_call_t){.function = function,
                         .formula = !a->y           ? MPIX_SUM_OF_X
                                    : a->conjugated ? MPIX_DOT_CONJUGATED
                                                    : MPIX_DOT,
                         .type = PMPI_Type_f2c(a->x_type),
                         .x_number = number_of(a->x_type),
                         .y_number = a->y ? number_of(a->y_type) : (mpix_number_t){0, 1},
                         .result_number = number_of(a->result_type),
                         .x = a->x,
                         .y = a->y,
                         .mask = a->mask,
                         .results = a->results,
                         .axes = a->axes,
                         .summed_rank = a->summed_rank,
                         .field_rank = a->field_rank,
                         .takes_peers_type = a->takes_peers_type};
}

int mpix_reduce_arrays_py(const arrays_t *arrays, MPI_Fint comm, mpix_number_t *result_number)
{
    mpix_call_t call = call_of(arrays->y ? "MPIX_Dot_exact" : "MPIX_Sum_exact", arrays);
    int status = mpix_exact_reduce(&call, MPIX_NO_FAULT, PMPI_Comm_f2c(comm));
    *result_number = call.result_number;
    return status;
}

void mpix_refuse_sum_py(MPI_Fint comm)
{
    const mpix_number_t real = {sizeof(double), 1};
    mpix_call_t call = {.function = "an exact sum",
                        .type = MPI_DOUBLE,
                        .x_number = real,
                        .result_number = real,
                        .axes = &(mpix_axis_t){0},
                        .summed_rank = 1};
    mpix_exact_reduce(&call, (mpix_fault_t){MPI_ERR_ARG, "Python has refused its arguments"},
                      PMPI_Comm_f2c(comm));
    mpix_take_cause();
}

int mpix_add_arrays_py(const arrays_t *arrays, MPIX_Exact *acc)
{
    mpix_call_t call = call_of(arrays->y ? "MPIX_Exact_add_dot" : "MPIX_Exact_add", arrays);
    return mpix_exact_add(&call, MPIX_NO_FAULT, acc);
}

int mpix_exact_round_py(const MPIX_Exact *acc, void *result, MPI_Fint type)
{
    return MPIX_Exact_round(acc, result, PMPI_Type_f2c(type));
}
