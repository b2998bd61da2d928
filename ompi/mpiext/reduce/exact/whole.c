/* Reduces sums with every digit that their kind of terms can touch. That needs no agreement first,
 * so a few sums take one collective, and long ones one pass over their terms. */
#include "terms.h"

/* A message is as long as the results, within these bounds. */
enum { WORDS_ON_STACK = 160, SHORT_MESSAGE_WORDS = 1 << 14, LONGEST_MESSAGE_WORDS = 1 << 18 };

static bool is_alone(MPI_Comm comm)
{
    int size = 0, inter = 1;
    PMPI_Comm_size(comm, &size);
    return size == 1 && PMPI_Comm_test_inter(comm, &inter) == MPI_SUCCESS && !inter;
}

static void round_alone(const mpix_terms_t *terms, size_t first)
{
    for (size_t sum = first; sum < terms->sums; sum++) {
        op_avx_exact_t acc = {0};
        mpix_add_sum(terms, sum, &acc);
        op_avx_exact_round(&acc, mpix_result_of(terms, sum), terms->call->result_number.bytes);
    }
}

/* A message counts the ranks that found a fault, then holds the packed sums. */
static size_t message_words(op_avx_exact_span_t span, size_t sums)
{
    return 1 + sums * op_avx_exact_packed_words(span);
}

static int exchange(const mpix_terms_t *terms, op_avx_exact_span_t span, size_t first, size_t sums,
                    int64_t *mine, mpix_fault_t *fault, MPI_Comm comm)
{
    size_t words = message_words(span, sums);
    int64_t *all = mine + words;
    mine[0] = fault->code != MPI_SUCCESS;
    for (size_t i = 0; i < sums; i++) {
        op_avx_exact_t acc = {0};
        mpix_add_sum(terms, first + i, &acc);
        op_avx_exact_pack(&acc, span, mine + message_words(span, i));
    }
    int status = PMPI_Allreduce(mine, all, (int) words, MPI_INT64_T, MPI_SUM, comm);
    if (status != MPI_SUCCESS) {
        return status;
    }
    *fault = all[0] ? mpix_first_fault(*fault, MPIX_PEERS_FAULT) : *fault;
    for (size_t i = 0; i < sums && !fault->code; i++) {
        op_avx_exact_round_packed(all + message_words(span, i), span,
                                  mpix_result_of(terms, first + i),
                                  terms->call->result_number.bytes);
    }
    return MPI_SUCCESS;
}

int mpix_reduce_whole(const mpix_terms_t *terms, size_t first, mpix_fault_t *fault, MPI_Comm comm)
{
    if (is_alone(comm)) {
        if (!fault->code) {
            round_alone(terms, first);
        }
        return MPI_SUCCESS;
    }
    op_avx_exact_span_t span = op_avx_exact_span(terms->kind, NULL);
    size_t room = terms->sums < SHORT_MESSAGE_WORDS
                      ? SHORT_MESSAGE_WORDS
                      : mpix_least(terms->sums, LONGEST_MESSAGE_WORDS);
    size_t batch = mpix_least(terms->sums - first, room / op_avx_exact_packed_words(span));
    size_t words = message_words(span, batch);
    int64_t on_stack[2 * WORDS_ON_STACK];
    int64_t *mine =
        words <= WORDS_ON_STACK ? on_stack : mpix_get_scratch(2 * words * sizeof *mine, comm);
    /* A fault does not end this: on an intercommunicator, its own group does not hear of it. */
    int status = MPI_SUCCESS;
    for (; first < terms->sums && status == MPI_SUCCESS; first += batch) {
        status =
            exchange(terms, span, first, mpix_least(batch, terms->sums - first), mine, fault, comm);
    }
    if (mine != on_stack) {
        mpix_put_scratch(mine);
    }
    return status;
}
