/* Checks a call of the exact sums, and chooses its way. */
#include "terms.h"

_Static_assert(sizeof(MPIX_Exact) == sizeof(exact_accumulator_t), "MPIX_Exact is the accumulator");

/* For so few, a second collective costs more than whole accumulators do. */
enum { FEW_SUMS = 16 };

static bool is_dot(const mpix_call_t *call) { return call->formula != MPIX_SUM_OF_X; }

static mpix_fault_t check_types(const mpix_call_t *call)
{
    if (!call->x_number.bytes || (is_dot(call) && !call->y_number.bytes)
        || !call->result_number.bytes) {
        return (mpix_fault_t){MPI_ERR_TYPE, "the type must be float or double, real or complex"};
    }
    bool has_complex = call->x_number.parts == 2 || call->y_number.parts == 2;
    bool has_terms = mpix_count_elements(call->axes, call->summed_rank) > 0;
    if (has_terms && has_complex != (call->result_number.parts == 2)) {
        return (mpix_fault_t){
            MPI_ERR_TYPE, call->results ? "the result must be complex if, and only if, an input is"
                                        : "an accumulator takes real terms only"};
    }
    return MPIX_NO_FAULT;
}

static bool is_unusable(const void *buffer)
{
    return !buffer || buffer == MPI_IN_PLACE || mpix_is_on_device(buffer);
}

static mpix_fault_t check_inputs(const mpix_call_t *call)
{
    if (mpix_count_elements(call->axes, call->summed_rank + call->field_rank) > 0
        && (is_unusable(call->x) || (is_dot(call) && is_unusable(call->y)))) {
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
    return acc && exact_is_sound((const exact_accumulator_t *) acc)
               ? MPIX_NO_FAULT
               : (mpix_fault_t){MPI_ERR_ARG, "the accumulator is null, or did not start as zeros"};
}

/* A float among doubles is widened. */
static exact_terms_t kind_of(const mpix_call_t *call)
{
    bool single = call->x_number.bytes == sizeof(float) && call->y_number.bytes != sizeof(double);
    return exact_kind(is_dot(call), single);
}

static mpix_terms_t terms_of(mpix_call_t *call, bool has_fault)
{
    mpix_terms_t terms = {.call = call, .kernels = mpix_exact_kernels()};
    terms.kind = terms.widest_kind = kind_of(call);
    terms.shape = mpix_hash_shape(call->axes + call->summed_rank, call->field_rank);
    mpix_simplify_axes(call);
    terms.fields = mpix_count_elements(call->axes + call->summed_rank, call->field_rank);
    terms.sums = terms.fields * call->result_number.parts;
    terms.elements = has_fault ? 0 : mpix_count_elements(call->axes, call->summed_rank);
    const avxplus_bridge_t *bridge = mpix_bridge();
    if (bridge) {
        bridge->observe_exact(mpix_reduce_sum_exact, call->type, terms.fields * terms.elements);
    }
    return terms;
}

int mpix_exact_add(mpix_call_t *call, mpix_fault_t fault, MPIX_Exact *acc)
{
    call->result_number = (mpix_number_t){sizeof(double), 1};
    fault = mpix_first_fault(mpix_first_fault(fault, check_types(call)),
                             mpix_first_fault(check_accumulator(acc), check_inputs(call)));
    if (!fault.code) {
        mpix_terms_t terms = terms_of(call, false);
        mpix_add_sum(&terms, 0, (exact_accumulator_t *) acc);
    }
    return mpix_raise(call->function, fault, MPI_COMM_WORLD);
}

static int reduce(mpix_terms_t *terms, mpix_fault_t *fault, MPI_Comm comm)
{
    exact_accumulator_t accs[MPIX_FIRST_SUMS];
    mpix_remainder_t remainder = MPIX_REDUCTION_REMAINS;
    int status =
        mpix_is_alone(comm) ? MPI_SUCCESS : mpix_agree(terms, accs, fault, &remainder, comm);
    if (status != MPI_SUCCESS || fault->code || remainder == MPIX_NOTHING_REMAINS) {
        return status;
    }
    if (remainder == MPIX_ROUNDING_REMAINS) {
        mpix_round_locally(terms, 0);
        return MPI_SUCCESS;
    }
    if (terms->sums <= FEW_SUMS || mpix_is_inter(comm)) {
        return mpix_reduce_whole(terms, 0, comm);
    }
    return mpix_reduce_fields(terms, comm);
}

/* A rank with a fault still takes part, so that every rank fails and none is left waiting. */
int mpix_exact_reduce(mpix_call_t *call, mpix_fault_t fault, MPI_Comm comm)
{
    if (!comm || comm == MPI_COMM_NULL) {
        return mpix_raise(call->function, (mpix_fault_t){MPI_ERR_COMM, "the communicator is null"},
                          MPI_COMM_WORLD);
    }
    fault = mpix_first_fault(check_types(call), fault);
    if (mpix_count_elements(call->axes + call->summed_rank, call->field_rank) > 0) {
        fault = mpix_first_fault(fault, check_inputs(call));
        fault = mpix_first_fault(fault, check_result(call->results));
    }
    mpix_terms_t terms = terms_of(call, fault.code != MPI_SUCCESS);
    int status = reduce(&terms, &fault, comm);
    return status != MPI_SUCCESS ? status : mpix_raise(call->function, fault, comm);
}

int MPIX_Exact_merge(MPIX_Exact *acc, const MPIX_Exact *other)
{
    mpix_fault_t fault = mpix_first_fault(check_accumulator(acc), check_accumulator(other));
    if (!fault.code) {
        exact_merge((exact_accumulator_t *) acc, (const exact_accumulator_t *) other);
    }
    return mpix_raise(__func__, fault, MPI_COMM_WORLD);
}

int MPIX_Exact_round(const MPIX_Exact *acc, void *result, MPI_Datatype type)
{
    mpix_number_t number = mpix_number_in(type);
    mpix_fault_t fault = mpix_first_fault(check_accumulator(acc), check_result(result));
    if (!number.bytes || number.parts != 1) {
        fault = (mpix_fault_t){MPI_ERR_TYPE, "the type must be a real float or double"};
    }
    if (!fault.code) {
        exact_round((const exact_accumulator_t *) acc, result, number.bytes);
    }
    return mpix_raise(__func__, fault, MPI_COMM_WORLD);
}
