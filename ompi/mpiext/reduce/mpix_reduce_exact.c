/* The exact sums' checks, their collective, and their C functions. */
#include "mpix_reduce_exact.h"

_Static_assert(sizeof(MPIX_Exact) == sizeof(op_avx_exact_t), "MPIX_Exact is the accumulator");

/* More sums than this take more than one collective, which bounds the scratch. */
enum { SUMS_PER_COLLECTIVE = 1 << 16, WORDS_ON_STACK = 160 };

/* What a type holds. */
typedef struct {
    size_t bytes; /* of one number; 0 for a type that has no exact sum */
    size_t parts; /* 2 if complex */
} number_t;

/* Uses public calls only, so as to work on any host. */
static size_t parts_of_fortran_type(MPI_Datatype type)
{
    int ignored, combiner = MPI_COMBINER_NAMED;
    if (type == MPI_REAL || type == MPI_DOUBLE_PRECISION) {
        return 1;
    }
    if (type == MPI_COMPLEX || type == MPI_DOUBLE_COMPLEX) {
        return 2;
    }
#if defined(MPI_REAL8) && defined(MPI_COMPLEX16)
    if (type == MPI_REAL4 || type == MPI_REAL8) {
        return 1;
    }
    if (type == MPI_COMPLEX8 || type == MPI_COMPLEX16) {
        return 2;
    }
#endif
    PMPI_Type_get_envelope(type, &ignored, &ignored, &ignored, &combiner);
    return combiner == MPI_COMBINER_F90_REAL ? 1 : combiner == MPI_COMBINER_F90_COMPLEX ? 2 : 0;
}

static number_t number_in(MPI_Datatype type)
{
    if (type == MPI_DOUBLE || type == MPI_FLOAT) {
        return (number_t){type == MPI_DOUBLE ? sizeof(double) : sizeof(float), 1};
    }
    if (!type || type == MPI_DATATYPE_NULL) {
        return (number_t){0, 1};
    }
    int size = 0;
    size_t parts = type == MPI_C_DOUBLE_COMPLEX || type == MPI_C_FLOAT_COMPLEX
                           || type == MPI_CXX_DOUBLE_COMPLEX || type == MPI_CXX_FLOAT_COMPLEX
                       ? 2
                       : parts_of_fortran_type(type);
    PMPI_Type_size(type, &size);
    size_t bytes = parts ? (size_t) size / parts : 0;
    return bytes == sizeof(float) || bytes == sizeof(double) ? (number_t){bytes, parts}
                                                             : (number_t){0, 1};
}

static mpix_fault_t check_type(number_t number, bool complex_allowed)
{
    if (number.bytes && (complex_allowed || number.parts == 1)) {
        return MPIX_NO_FAULT;
    }
    return (mpix_fault_t){MPI_ERR_TYPE, complex_allowed
                                            ? "the type must be float or double, real or complex"
                                            : "the type must be a real float or double"};
}

static bool is_unusable(const void *buffer)
{
    return !buffer || buffer == MPI_IN_PLACE || mpix_is_on_device(buffer);
}

static size_t count_elements(const mpix_axis_t *axes, int rank)
{
    size_t count = 1;
    for (int i = 0; i < rank; i++) {
        count *= (size_t) axes[i].extent;
    }
    return count;
}

static mpix_fault_t check_inputs(const mpix_terms_t *terms)
{
    if (count_elements(terms->axes, terms->summed_rank + terms->field_rank) > 0
        && (is_unusable(terms->x) || (terms->dot && is_unusable(terms->y)))) {
        return (mpix_fault_t){MPI_ERR_BUFFER, "an input is null, MPI_IN_PLACE or in GPU memory"};
    }
    return MPIX_NO_FAULT;
}

static mpix_fault_t check_result(const void *result)
{
    return is_unusable(result)
               ? (mpix_fault_t){MPI_ERR_BUFFER, "the result is null, MPI_IN_PLACE or in GPU memory"}
               : MPIX_NO_FAULT;
}

static mpix_fault_t check_accumulator(const MPIX_Exact *acc)
{
    return acc && op_avx_exact_is_sound((const op_avx_exact_t *) acc)
               ? MPIX_NO_FAULT
               : (mpix_fault_t){MPI_ERR_ARG, "the accumulator is null, or did not start as zeros"};
}

static mpix_fault_t first_of(mpix_fault_t a, mpix_fault_t b) { return a.code ? a : b; }

/* The local pass of one call. */
typedef struct {
    const mpix_terms_t *terms;
    number_t number;
    op_avx_exact_terms_t kind;
    op_avx_exact_fn *kernel; /* NULL if this rank has nothing to add */
} pass_t;

static pass_t idle_pass(const mpix_terms_t *terms, number_t number)
{
    bool single = number.bytes == sizeof(float);
    op_avx_exact_terms_t kind = terms->dot ? (single ? EXACT_DOT_F32 : EXACT_DOT_F64)
                                           : (single ? EXACT_SUM_F32 : EXACT_SUM_F64);
    return (pass_t){terms, number, kind, NULL};
}

static pass_t start_pass(mpix_terms_t *terms, number_t number)
{
    pass_t pass = idle_pass(terms, number);
    size_t count = count_elements(terms->axes, terms->summed_rank + terms->field_rank);
    if (count > 0) {
        const avxplus_service_t *service = mpix_service();
        bool served = service && service->exact;
        pass.kernel = (served ? service->exact : &op_avx_exact_table_scalar)->add[pass.kind];
        mpix_simplify_axes(terms);
        if (served) {
            avxplus_observe(service, AVXPLUS_PATH_KERNEL, MPIX_SUM_EXACT, terms->type, count);
        }
    }
    return pass;
}

/* A complex field is two sums. */
static void add_sum(const pass_t *pass, size_t sum, op_avx_exact_t *acc)
{
    number_t number = pass->number;
    if (pass->kernel) {
        mpix_add_field(acc, pass->kernel, number.bytes, pass->terms, sum / number.parts,
                       sum % number.parts * number.bytes);
    }
}

int mpix_exact_add(const char *function, mpix_fault_t fault, mpix_terms_t *terms, MPIX_Exact *acc)
{
    number_t number = number_in(terms->type);
    fault = first_of(first_of(fault, check_type(number, false)),
                     first_of(check_accumulator(acc), check_inputs(terms)));
    if (!fault.code) {
        pass_t pass = start_pass(terms, number);
        add_sum(&pass, 0, (op_avx_exact_t *) acc);
    }
    return mpix_raise(function, fault, MPI_COMM_WORLD);
}

/* A message counts the ranks that found a fault, then holds the packed sums. */
static size_t message_words(const pass_t *pass, size_t sums)
{
    return 1 + sums * (size_t) op_avx_exact_packed_words(pass->kind);
}

static int exchange(const pass_t *pass, size_t first, size_t sums, bool faulty, int64_t *mine,
                    int64_t *all, MPI_Comm comm)
{
    mine[0] = faulty;
    for (size_t i = 0; i < sums; i++) {
        op_avx_exact_t acc = {0};
        add_sum(pass, first + i, &acc);
        op_avx_exact_pack(&acc, pass->kind, mine + message_words(pass, i));
    }
    return PMPI_Allreduce(mine, all, (int) message_words(pass, sums), MPI_INT64_T, MPI_SUM, comm);
}

/* Where the results go. */
typedef struct {
    char *first;
    ptrdiff_t stride; /* from field to field */
} results_t;

static char *place_of(size_t sum, results_t results, number_t number)
{
    return results.first + (ptrdiff_t) (sum / number.parts) * results.stride
           + sum % number.parts * number.bytes;
}

static void sum_alone(const pass_t *pass, size_t sums, results_t results)
{
    for (size_t sum = 0; sum < sums; sum++) {
        op_avx_exact_t acc = {0};
        add_sum(pass, sum, &acc);
        op_avx_exact_round(&acc, place_of(sum, results, pass->number), pass->number.bytes);
    }
}

/* Returns an error that the host has raised already. One of ours goes to *fault. */
static int sum_together(const pass_t *pass, size_t sums, results_t results, mpix_fault_t *fault,
                        MPI_Comm comm)
{
    int64_t on_stack[2 * WORDS_ON_STACK];
    size_t words = message_words(pass, sums < SUMS_PER_COLLECTIVE ? sums : SUMS_PER_COLLECTIVE);
    int64_t *mine = words <= WORDS_ON_STACK ? on_stack : malloc(2 * words * sizeof *mine);
    if (!mine) {
        *fault = (mpix_fault_t){MPI_ERR_NO_MEM, "no memory for so many fields"};
        return MPI_SUCCESS;
    }
    int64_t *all = mine + words;
    int status = MPI_SUCCESS;
    for (size_t first = 0; first < sums; first += SUMS_PER_COLLECTIVE) {
        size_t batch = sums - first < SUMS_PER_COLLECTIVE ? sums - first : SUMS_PER_COLLECTIVE;
        status = exchange(pass, first, batch, fault->code != MPI_SUCCESS, mine, all, comm);
        if (status == MPI_SUCCESS && all[0]) {
            *fault =
                first_of(*fault, (mpix_fault_t){MPI_ERR_ARG, "another rank's arguments are bad"});
        }
        if (status != MPI_SUCCESS || fault->code) {
            break;
        }
        for (size_t i = 0; i < batch; i++) {
            op_avx_exact_round_packed(all + message_words(pass, i), pass->kind,
                                      place_of(first + i, results, pass->number));
        }
    }
    if (mine != on_stack) {
        free(mine);
    }
    return status;
}

static bool is_alone(MPI_Comm comm)
{
    int size = 0, inter = 1;
    PMPI_Comm_size(comm, &size);
    return size == 1 && PMPI_Comm_test_inter(comm, &inter) == MPI_SUCCESS && !inter;
}

/* A rank with a fault still takes part, if it knows the message's length, so that every rank fails
 * and none is left waiting. */
int mpix_exact_reduce(const char *function, mpix_fault_t fault, mpix_terms_t *terms, void *results,
                      ptrdiff_t result_stride, MPI_Comm comm)
{
    if (!comm || comm == MPI_COMM_NULL) {
        return mpix_raise(function, (mpix_fault_t){MPI_ERR_COMM, "the communicator is null"},
                          MPI_COMM_WORLD);
    }
    number_t number = number_in(terms->type);
    mpix_fault_t type_fault = check_type(number, !terms->dot);
    size_t sums =
        count_elements(terms->axes + terms->summed_rank, terms->field_rank) * number.parts;
    if (type_fault.code || sums == 0) {
        return mpix_raise(function, first_of(type_fault, fault), comm);
    }
    fault = first_of(fault, first_of(check_inputs(terms), check_result(results)));
    pass_t pass = fault.code ? idle_pass(terms, number) : start_pass(terms, number);
    int status = MPI_SUCCESS;
    if (!is_alone(comm)) {
        status = sum_together(&pass, sums, (results_t){results, result_stride}, &fault, comm);
    } else if (!fault.code) {
        sum_alone(&pass, sums, (results_t){results, result_stride});
    }
    return status != MPI_SUCCESS ? status : mpix_raise(function, fault, comm);
}

/* Describes the arguments of a C call in terms->axes. */
static mpix_fault_t lay_out(mpix_terms_t *terms, size_t element_bytes, MPI_Count n, int fields,
                            MPI_Count x_stride, MPI_Count y_stride)
{
    const MPI_Count most = PTRDIFF_MAX / (4 * sizeof(double));
    ptrdiff_t bytes = (ptrdiff_t) element_bytes;
    terms->summed_rank = terms->field_rank = 1;
    terms->axes[0] = (mpix_axis_t){0, bytes, bytes, 0};
    terms->axes[1] = (mpix_axis_t){fields < 0 ? 0 : fields, 0, 0, 0};
    if (n < 0 || n > most || fields < 0) {
        return (mpix_fault_t){MPI_ERR_COUNT, fields < 0 ? "the number of fields is negative"
                                                        : "n is negative, or beyond any memory"};
    }
    if (fields > 1) {
        if (x_stride < 0 || y_stride < 0 || x_stride > most / fields || y_stride > most / fields) {
            return (mpix_fault_t){MPI_ERR_ARG, "a stride is negative, or beyond any memory"};
        }
        terms->axes[1].x_stride = (ptrdiff_t) x_stride * bytes;
        terms->axes[1].y_stride = (ptrdiff_t) y_stride * bytes;
    }
    terms->axes[0].extent = (ptrdiff_t) n;
    return MPIX_NO_FAULT;
}

int MPIX_Sum_exact(const void *x, MPI_Count n, int fields, MPI_Count x_stride, MPI_Datatype type,
                   void *sums, MPI_Comm comm)
{
    mpix_terms_t terms = {.type = type, .x = x, .axes = (mpix_axis_t[2]){{0}}};
    number_t number = number_in(type);
    size_t bytes = number.bytes * number.parts;
    mpix_fault_t fault = lay_out(&terms, bytes, n, fields, x_stride, 0);
    return mpix_exact_reduce(__func__, fault, &terms, sums, (ptrdiff_t) bytes, comm);
}

int MPIX_Dot_exact(const void *x, const void *y, MPI_Count n, int fields, MPI_Count x_stride,
                   MPI_Count y_stride, MPI_Datatype type, void *dots, MPI_Comm comm)
{
    mpix_terms_t terms = {.dot = true, .type = type, .x = x, .y = y, .axes = (mpix_axis_t[2]){{0}}};
    size_t bytes = number_in(type).bytes;
    mpix_fault_t fault = lay_out(&terms, bytes, n, fields, x_stride, y_stride);
    return mpix_exact_reduce(__func__, fault, &terms, dots, (ptrdiff_t) bytes, comm);
}

int MPIX_Exact_add(MPIX_Exact *acc, const void *x, MPI_Count n, MPI_Datatype type)
{
    mpix_terms_t terms = {.type = type, .x = x, .axes = (mpix_axis_t[2]){{0}}};
    mpix_fault_t fault = lay_out(&terms, number_in(type).bytes, n, 1, 0, 0);
    return mpix_exact_add(__func__, fault, &terms, acc);
}

int MPIX_Exact_add_dot(MPIX_Exact *acc, const void *x, const void *y, MPI_Count n,
                       MPI_Datatype type)
{
    mpix_terms_t terms = {.dot = true, .type = type, .x = x, .y = y, .axes = (mpix_axis_t[2]){{0}}};
    mpix_fault_t fault = lay_out(&terms, number_in(type).bytes, n, 1, 0, 0);
    return mpix_exact_add(__func__, fault, &terms, acc);
}

int MPIX_Exact_round(const MPIX_Exact *acc, void *result, MPI_Datatype type)
{
    number_t number = number_in(type);
    mpix_fault_t fault =
        first_of(check_type(number, false), first_of(check_accumulator(acc), check_result(result)));
    if (!fault.code) {
        op_avx_exact_round((const op_avx_exact_t *) acc, result, number.bytes);
    }
    return mpix_raise(__func__, fault, MPI_COMM_WORLD);
}
