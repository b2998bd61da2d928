/* The exact sums as C calls them, on rows of terms. */
#include "exact/exact.h"

typedef struct {
    const void *first;
    MPI_Count stride; /* from field to field, in elements */
    MPI_Datatype type;
} rows_t;

#define NO_ROWS ((rows_t){NULL, 0, MPI_DATATYPE_NULL})

static ptrdiff_t bytes_of(mpix_number_t number)
{
    return (ptrdiff_t) (number.bytes * number.parts);
}

/* Fills in the inputs and the two axes. */
static mpix_fault_t lay_out(mpix_call_t *call, rows_t x, rows_t y, MPI_Count n, int fields)
{
    const MPI_Count most = PTRDIFF_MAX / (4 * sizeof(double));
    call->type = x.type;
    call->x = x.first;
    call->y = y.first;
    call->x_number = mpix_number_in(x.type);
    call->y_number = mpix_number_in(y.type);
    ptrdiff_t x_bytes = bytes_of(call->x_number), y_bytes = bytes_of(call->y_number);
    call->summed_rank = call->field_rank = 1;
    call->axes[0] = (mpix_axis_t){0, {.x = x_bytes, .y = y_bytes}};
    call->axes[1] =
        (mpix_axis_t){fields < 0 ? 0 : fields, {.result = bytes_of(call->result_number)}};
    if (n < 0 || n > most || fields < 0) {
        return (mpix_fault_t){MPI_ERR_COUNT, fields < 0 ? "the number of fields is negative"
                                                        : "n is negative, or beyond any memory"};
    }
    if (fields > 1) {
        if (x.stride < 0 || y.stride < 0 || x.stride > most / fields || y.stride > most / fields) {
            return (mpix_fault_t){MPI_ERR_ARG, "a stride is negative, or beyond any memory"};
        }
        call->axes[1].stride.x = (ptrdiff_t) x.stride * x_bytes;
        call->axes[1].stride.y = (ptrdiff_t) y.stride * y_bytes;
    }
    call->axes[0].extent = (ptrdiff_t) n;
    return MPIX_NO_FAULT;
}

static int reduce(const char *function, mpix_formula_t formula, rows_t x, rows_t y, MPI_Count n,
                  int fields, void *results, MPI_Datatype result_type, MPI_Comm comm)
{
    mpix_axis_t axes[2];
    mpix_call_t call = {.function = function,
                        .formula = formula,
                        .result_number = mpix_number_in(result_type),
                        .results = results,
                        .axes = axes};
    return mpix_exact_reduce(&call, lay_out(&call, x, y, n, fields), comm);
}

static int add(const char *function, mpix_formula_t formula, rows_t x, rows_t y, MPI_Count n,
               MPIX_Exact *acc)
{
    mpix_axis_t axes[2];
    mpix_call_t call = {.function = function, .formula = formula, .axes = axes};
    return mpix_exact_add(&call, lay_out(&call, x, y, n, 1), acc);
}

int MPIX_Sum_exact(const void *x, MPI_Count n, int fields, MPI_Count x_stride, MPI_Datatype type,
                   void *sums, MPI_Comm comm)
{
    return reduce(__func__, MPIX_SUM_OF_X, (rows_t){x, x_stride, type}, NO_ROWS, n, fields, sums,
                  type, comm);
}

int MPIX_Sum_exact_mixed(const void *x, MPI_Count n, int fields, MPI_Count x_stride,
                         MPI_Datatype x_type, void *sums, MPI_Datatype sum_type, MPI_Comm comm)
{
    return reduce(__func__, MPIX_SUM_OF_X, (rows_t){x, x_stride, x_type}, NO_ROWS, n, fields, sums,
                  sum_type, comm);
}

int MPIX_Dot_exact(const void *x, const void *y, MPI_Count n, int fields, MPI_Count x_stride,
                   MPI_Count y_stride, MPI_Datatype type, void *dots, MPI_Comm comm)
{
    return reduce(__func__, MPIX_DOT, (rows_t){x, x_stride, type}, (rows_t){y, y_stride, type}, n,
                  fields, dots, type, comm);
}

int MPIX_Dotc_exact(const void *x, const void *y, MPI_Count n, int fields, MPI_Count x_stride,
                    MPI_Count y_stride, MPI_Datatype type, void *dots, MPI_Comm comm)
{
    return reduce(__func__, MPIX_DOT_CONJUGATED, (rows_t){x, x_stride, type},
                  (rows_t){y, y_stride, type}, n, fields, dots, type, comm);
}

int MPIX_Dot_exact_mixed(const void *x, const void *y, MPI_Count n, int fields, MPI_Count x_stride,
                         MPI_Count y_stride, MPI_Datatype x_type, MPI_Datatype y_type, void *dots,
                         MPI_Datatype dot_type, MPI_Comm comm)
{
    return reduce(__func__, MPIX_DOT, (rows_t){x, x_stride, x_type}, (rows_t){y, y_stride, y_type},
                  n, fields, dots, dot_type, comm);
}

int MPIX_Exact_add(MPIX_Exact *acc, const void *x, MPI_Count n, MPI_Datatype type)
{
    return add(__func__, MPIX_SUM_OF_X, (rows_t){x, 0, type}, NO_ROWS, n, acc);
}

int MPIX_Exact_add_dot(MPIX_Exact *acc, const void *x, const void *y, MPI_Count n,
                       MPI_Datatype type)
{
    return add(__func__, MPIX_DOT, (rows_t){x, 0, type}, (rows_t){y, 0, type}, n, acc);
}

int MPIX_Exact_add_dot_mixed(MPIX_Exact *acc, const void *x, const void *y, MPI_Count n,
                             MPI_Datatype x_type, MPI_Datatype y_type)
{
    return add(__func__, MPIX_DOT, (rows_t){x, 0, x_type}, (rows_t){y, 0, y_type}, n, acc);
}
