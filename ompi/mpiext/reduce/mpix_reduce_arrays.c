/* The exact sums as the Fortran modules call them, on array descriptors. */
#include "mpix_reduce_exact.h"

#include "ompi/mpiext/reduce/fortran_descriptor.h"

typedef const CFI_cdesc_t array_t;

#pragma GCC visibility push(default)
void mpix_sum_exact_f(array_t *x, array_t *sums, const MPI_Fint *comm, MPI_Fint *error,
                      array_t *mask);
void mpix_dot_exact_f(array_t *x, array_t *y, array_t *dots, const MPI_Fint *comm, MPI_Fint *error,
                      array_t *mask);
void mpix_exact_add_f(MPIX_Exact *acc, array_t *x, MPI_Fint *error, array_t *mask);
void mpix_exact_add_dot_f(MPIX_Exact *acc, array_t *x, array_t *y, MPI_Fint *error, array_t *mask);
void mpix_exact_round_f(const MPIX_Exact *acc, array_t *result, MPI_Fint *error);
#pragma GCC visibility pop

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

/* An array that lacks a dimension repeats along it. */
static ptrdiff_t stride_of(array_t *array, int dimension)
{
    return array && dimension < array->rank ? array->dim[dimension].sm : 0;
}

/* True if the array is absent, or a scalar, or has the shape of x or of one of its fields. */
static bool conforms(array_t *array, array_t *x, int summed_rank)
{
    if (!array || array->rank == 0) {
        return true;
    }
    bool same = array->rank == x->rank || array->rank == summed_rank;
    for (int i = 0; same && i < array->rank; i++) {
        same = extent_of(array, i) == extent_of(x, i);
    }
    return same;
}

static mpix_fault_t check_arrays(array_t *x, array_t *y, array_t *mask, array_t *result)
{
    int field_rank = result ? result->rank : 0;
    if ((y && y->type != x->type) || (result && result->type != x->type)) {
        return (mpix_fault_t){MPI_ERR_TYPE, "the arrays and the result differ in type or kind"};
    }
    /* gfortran describes the empty x(4:2) in the same way. Refusing both beats a wrong sum. */
    if (x->rank > 0 && x->dim[x->rank - 1].extent == -1) {
        return (mpix_fault_t){MPI_ERR_COUNT, "x is an assumed-size array, or its last bounds are "
                                             "n:n-2; pass a section with a known size"};
    }
    if (field_rank > 1 || field_rank > x->rank
        || (field_rank && extent_of(result, 0) != extent_of(x, x->rank - 1))) {
        return (mpix_fault_t){MPI_ERR_DIMS,
                              "the result must be a scalar, or as long as the last dimension of x"};
    }
    if (!conforms(y, x, x->rank - field_rank) || !conforms(mask, x, x->rank - field_rank)) {
        return (mpix_fault_t){MPI_ERR_DIMS,
                              "y and the mask must have the shape of x, or of one of its fields"};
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

/* The first axis has one element, so that even a scalar has an axis to sum over. After a fault, the
 * terms tell only how many results there are. */
static mpix_fault_t describe(mpix_terms_t *terms, array_t *x, array_t *y, array_t *mask,
                             array_t *result)
{
    terms->dot = y != NULL;
    terms->type = type_of(x);
    terms->summed_rank = 1;
    terms->axes[0] = (mpix_axis_t){.extent = 1};
    if (terms->type == MPI_DATATYPE_NULL) {
        return MPIX_NO_FAULT; /* the caller refuses the type */
    }
    mpix_fault_t fault = check_arrays(x, y, mask, result);
    terms->field_rank = result && result->rank == 1;
    if (fault.code) {
        terms->axes[1] = (mpix_axis_t){.extent = terms->field_rank ? extent_of(result, 0) : 1};
        return fault;
    }
    for (int i = 0; i < x->rank; i++) {
        terms->axes[i + 1] =
            (mpix_axis_t){extent_of(x, i), stride_of(x, i), stride_of(y, i), stride_of(mask, i)};
    }
    terms->summed_rank += x->rank - terms->field_rank;
    terms->x = x->base_addr;
    terms->y = y ? y->base_addr : NULL;
    terms->mask = mask ? truths_in(mask) : NULL;
    return MPIX_NO_FAULT;
}

static int reduce(const char *function, array_t *x, array_t *y, array_t *mask, array_t *result,
                  MPI_Fint comm)
{
    mpix_axis_t axes[CFI_MAX_RANK + 1];
    mpix_terms_t terms = {.axes = axes};
    mpix_fault_t fault = describe(&terms, x, y, mask, result);
    return mpix_exact_reduce(function, fault, &terms, result->base_addr, stride_of(result, 0),
                             PMPI_Comm_f2c(comm));
}

static int add(const char *function, MPIX_Exact *acc, array_t *x, array_t *y, array_t *mask)
{
    mpix_axis_t axes[CFI_MAX_RANK + 1];
    mpix_terms_t terms = {.axes = axes};
    mpix_fault_t fault = describe(&terms, x, y, mask, NULL);
    return mpix_exact_add(function, fault, &terms, acc);
}

void mpix_sum_exact_f(array_t *x, array_t *sums, const MPI_Fint *comm, MPI_Fint *error,
                      array_t *mask)
{
    mpix_give_status(reduce("MPIX_Sum_exact", x, NULL, mask, sums, *comm), error);
}

void mpix_dot_exact_f(array_t *x, array_t *y, array_t *dots, const MPI_Fint *comm, MPI_Fint *error,
                      array_t *mask)
{
    mpix_give_status(reduce("MPIX_Dot_exact", x, y, mask, dots, *comm), error);
}

void mpix_exact_add_f(MPIX_Exact *acc, array_t *x, MPI_Fint *error, array_t *mask)
{
    mpix_give_status(add("MPIX_Exact_add", acc, x, NULL, mask), error);
}

void mpix_exact_add_dot_f(MPIX_Exact *acc, array_t *x, array_t *y, MPI_Fint *error, array_t *mask)
{
    mpix_give_status(add("MPIX_Exact_add_dot", acc, x, y, mask), error);
}

void mpix_exact_round_f(const MPIX_Exact *acc, array_t *result, MPI_Fint *error)
{
    const mpix_fault_t not_scalar = {MPI_ERR_DIMS, "the result must be a scalar"};
    mpix_give_status(result->rank == 0 ? MPIX_Exact_round(acc, result->base_addr, type_of(result))
                                       : mpix_raise("MPIX_Exact_round", not_scalar, MPI_COMM_WORLD),
                     error);
}
