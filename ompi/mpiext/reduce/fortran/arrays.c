#include "arrays.h"

#include "ompi/mpiext/reduce/exact/exact.h"

#pragma GCC visibility push(default)
void mpix_exact_merge_(MPIX_Exact *acc, const MPIX_Exact *other);
MPIX_Exact mpix_exact_plus_exact_f(const MPIX_Exact *acc, const MPIX_Exact *other);
MPIX_Exact mpix_exact_plus_float_f(const MPIX_Exact *acc, const float *x);
MPIX_Exact mpix_exact_plus_double_f(const MPIX_Exact *acc, const double *x);
/* Programs that were compiled with the modules of 1.0.0 call these. */
void mpix_sum_exact_f(array_t *x, array_t *sums, const MPI_Fint *comm, MPI_Fint *error,
                      array_t *mask);
void mpix_dot_exact_f(array_t *x, array_t *y, array_t *dots, const MPI_Fint *comm, MPI_Fint *error,
                      array_t *mask);
#pragma GCC visibility pop

typedef struct {
    array_t *x, *y, *mask, *result; /* all but x may be absent */
    const int *dim;
} arrays_t;

/* Another compiler's descriptor has another version, and gets no type. */
static MPI_Datatype type_of(array_t *array)
{
    switch (array->version == CFI_VERSION ? array->type : CFI_type_other) {
    case CFI_type_float:
        return MPI_FLOAT;
    case CFI_type_double:
        return MPI_DOUBLE;
    case CFI_type_float_Complex:
        return MPI_C_FLOAT_COMPLEX;
    case CFI_type_double_Complex:
        return MPI_C_DOUBLE_COMPLEX;
    default:
        return MPI_DATATYPE_NULL;
    }
}

/* gfortran may give an empty dimension a negative extent. */
static ptrdiff_t extent_of(array_t *array, int dimension)
{
    return array->dim[dimension].extent < 0 ? 0 : array->dim[dimension].extent;
}

static bool is_summed(const arrays_t *a, int dimension)
{
    return a->dim ? dimension == *a->dim - 1
                  : !a->result || a->result->rank == 0 || dimension < a->x->rank - 1;
}

/* The dimension of x that the first of y or of the mask lies along. */
static int first_dimension(const arrays_t *a, array_t *array)
{
    return a->dim && array->rank == 1 ? *a->dim - 1 : 0;
}

/* An array that lacks a dimension of x repeats along it. */
static ptrdiff_t stride_along(const arrays_t *a, array_t *array, int dimension)
{
    int own = array ? dimension - first_dimension(a, array) : -1;
    return own >= 0 && own < array->rank ? array->dim[own].sm : 0;
}

static bool conforms(const arrays_t *a, array_t *array)
{
    if (!array) {
        return true;
    }
    bool same = array->rank == 0 || array->rank == a->x->rank || array->rank == a->x->rank - 1
                || (a->dim && array->rank == 1);
    for (int i = 0; same && i < array->rank; i++) {
        same = extent_of(array, i) == extent_of(a->x, first_dimension(a, array) + i);
    }
    return same;
}

static bool result_conforms(const arrays_t *a)
{
    int rank = 0;
    for (int i = 0; i < a->x->rank; i++) {
        if (!is_summed(a, i)
            && (rank >= a->result->rank || extent_of(a->result, rank++) != extent_of(a->x, i))) {
            return false;
        }
    }
    return rank == a->result->rank;
}

static mpix_fault_t check_shapes(const arrays_t *a)
{
    array_t *x = a->x;
    /* gfortran describes the empty x(4:2) in the same way. Refusing both beats a wrong sum. */
    if (x->rank > 0 && x->dim[x->rank - 1].extent == -1) {
        return (mpix_fault_t){MPI_ERR_COUNT, "x is an assumed-size array, or its last bounds are "
                                             "n:n-2; pass a section with a known size"};
    }
    if (a->dim && (*a->dim < 1 || *a->dim > x->rank)) {
        return (mpix_fault_t){MPI_ERR_DIMS, "dim is not a dimension of x"};
    }
    if (a->result && !result_conforms(a)) {
        return (mpix_fault_t){
            MPI_ERR_DIMS,
            a->dim ? "the result must have the dimensions of x other than dim"
                   : "the result must be a scalar, or as long as the last dimension of x"};
    }
    if (!conforms(a, a->y) || !conforms(a, a->mask)) {
        return (mpix_fault_t){
            MPI_ERR_DIMS, a->dim ? "y and the mask must have the shape of x, of x without its last "
                                   "dimension, or of dim"
                                 : "y and the mask must have the shape of x, or of x without its "
                                   "last dimension"};
    }
    if (a->mask && (a->mask->type == CFI_type_other || type_of(a->mask) != MPI_DATATYPE_NULL)) {
        return (mpix_fault_t){MPI_ERR_TYPE, "the mask must be logical"};
    }
    return MPIX_NO_FAULT;
}

/* For a scalar expression, gfortran 16 puts the value where its address belongs. */
static const char *truths_in(array_t *mask)
{
    static const char truths[] = {false, true};
    uintptr_t address = (uintptr_t) mask->base_addr;
    return mask->rank == 0 && address <= true ? &truths[address] : mask->base_addr;
}

static mpix_axis_t axis_along(const arrays_t *a, int dimension)
{
    return (mpix_axis_t){extent_of(a->x, dimension),
                         {a->x->dim[dimension].sm, stride_along(a, a->y, dimension),
                          stride_along(a, a->mask, dimension), 0}};
}

static mpix_number_t number_of(array_t *array)
{
    return mpix_number_in(array ? type_of(array) : MPI_DATATYPE_NULL);
}

/* The first axis has one element, so that even a scalar has an axis to sum over. */
static mpix_fault_t describe(mpix_call_t *call, arrays_t *a)
{
    /* A mask that is not allocated or associated counts as absent, but gfortran may pass it. */
    if (a->mask && a->mask->rank > 0 && !a->mask->base_addr) {
        a->mask = NULL;
    }
    call->type = type_of(a->x);
    call->x_number = number_of(a->x);
    call->y_number = number_of(a->y);
    call->result_number = number_of(a->result);
    call->results = a->result ? a->result->base_addr : NULL;
    call->axes[call->summed_rank++] = (mpix_axis_t){.extent = 1};
    if (call->type == MPI_DATATYPE_NULL) {
        return MPIX_NO_FAULT; /* the caller refuses the type */
    }
    mpix_fault_t fault = check_shapes(a);
    if (fault.code) {
        return fault;
    }
    for (int i = 0; i < a->x->rank; i++) {
        if (is_summed(a, i)) {
            call->axes[call->summed_rank++] = axis_along(a, i);
        }
    }
    for (int i = 0; a->result && i < a->x->rank; i++) {
        if (!is_summed(a, i)) {
            mpix_axis_t axis = axis_along(a, i);
            axis.stride.result = a->result->dim[call->field_rank].sm;
            call->axes[call->summed_rank + call->field_rank++] = axis;
        }
    }
    call->x = a->x->base_addr;
    call->y = a->y ? a->y->base_addr : NULL;
    call->mask = a->mask ? truths_in(a->mask) : NULL;
    return MPIX_NO_FAULT;
}

static int reduce(const char *function, mpix_formula_t formula, arrays_t arrays, MPI_Fint comm)
{
    mpix_axis_t axes[CFI_MAX_RANK + 1];
    mpix_call_t call = {.function = function, .formula = formula, .axes = axes};
    return mpix_exact_reduce(&call, describe(&call, &arrays), PMPI_Comm_f2c(comm));
}

static int add(const char *function, mpix_formula_t formula, arrays_t arrays, MPIX_Exact *acc)
{
    mpix_axis_t axes[CFI_MAX_RANK + 1];
    mpix_call_t call = {.function = function, .formula = formula, .axes = axes};
    return mpix_exact_add(&call, describe(&call, &arrays), acc);
}

void mpix_sum_exact_dim_f(array_t *x, array_t *sums, const MPI_Fint *comm, MPI_Fint *error,
                          array_t *mask, const int *dim)
{
    arrays_t arrays = {x, NULL, mask, sums, dim};
    mpix_give_status(reduce("MPIX_Sum_exact", MPIX_SUM_OF_X, arrays, *comm), error);
}

void mpix_dot_exact_dim_f(array_t *x, array_t *y, array_t *dots, const MPI_Fint *comm,
                          MPI_Fint *error, array_t *mask, const int *dim)
{
    arrays_t arrays = {x, y, mask, dots, dim};
    mpix_give_status(reduce("MPIX_Dot_exact", MPIX_DOT, arrays, *comm), error);
}

void mpix_dotc_exact_dim_f(array_t *x, array_t *y, array_t *dots, const MPI_Fint *comm,
                           MPI_Fint *error, array_t *mask, const int *dim)
{
    arrays_t arrays = {x, y, mask, dots, dim};
    mpix_give_status(reduce("MPIX_Dotc_exact", MPIX_DOT_CONJUGATED, arrays, *comm), error);
}

void mpix_sum_exact_f(array_t *x, array_t *sums, const MPI_Fint *comm, MPI_Fint *error,
                      array_t *mask)
{
    mpix_sum_exact_dim_f(x, sums, comm, error, mask, NULL);
}

void mpix_dot_exact_f(array_t *x, array_t *y, array_t *dots, const MPI_Fint *comm, MPI_Fint *error,
                      array_t *mask)
{
    mpix_dot_exact_dim_f(x, y, dots, comm, error, mask, NULL);
}

void mpix_exact_add_f(MPIX_Exact *acc, array_t *x, MPI_Fint *error, array_t *mask)
{
    arrays_t arrays = {.x = x, .mask = mask};
    mpix_give_status(add("MPIX_Exact_add", MPIX_SUM_OF_X, arrays, acc), error);
}

void mpix_exact_add_dot_f(MPIX_Exact *acc, array_t *x, array_t *y, MPI_Fint *error, array_t *mask)
{
    arrays_t arrays = {.x = x, .y = y, .mask = mask};
    mpix_give_status(add("MPIX_Exact_add_dot", MPIX_DOT, arrays, acc), error);
}

void mpix_exact_merge_(MPIX_Exact *acc, const MPIX_Exact *other) { MPIX_Exact_merge(acc, other); }

MPIX_Exact mpix_exact_plus_exact_f(const MPIX_Exact *acc, const MPIX_Exact *other)
{
    MPIX_Exact sum = *acc;
    MPIX_Exact_merge(&sum, other);
    return sum;
}

MPIX_Exact mpix_exact_plus_float_f(const MPIX_Exact *acc, const float *x)
{
    MPIX_Exact sum = *acc;
    MPIX_Exact_add(&sum, x, 1, MPI_FLOAT);
    return sum;
}

MPIX_Exact mpix_exact_plus_double_f(const MPIX_Exact *acc, const double *x)
{
    MPIX_Exact sum = *acc;
    MPIX_Exact_add(&sum, x, 1, MPI_DOUBLE);
    return sum;
}

void mpix_exact_round_f(const MPIX_Exact *acc, array_t *result, MPI_Fint *error)
{
    const mpix_fault_t not_scalar = {MPI_ERR_DIMS, "the result must be a scalar"};
    mpix_give_status(result->rank == 0 ? MPIX_Exact_round(acc, result->base_addr, type_of(result))
                                       : mpix_raise("MPIX_Exact_round", not_scalar, MPI_COMM_WORLD),
                     error);
}
