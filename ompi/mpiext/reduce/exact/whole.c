/* Reduces sums with every digit that their kind of terms can touch. That needs no outlines, so it
 * takes one pass over the terms. */
#include "terms.h"

/* A message is as long as the results, within these bounds. */
enum { WORDS_ON_STACK = 160, SHORT_MESSAGE_WORDS = 1 << 14, LONGEST_MESSAGE_WORDS = 1 << 18 };

void mpix_round_locally(const mpix_terms_t *terms, size_t first)
{
    for (size_t sum = first; sum < terms->sums; sum++) {
        exact_accumulator_t acc = {0};
        mpix_add_sum(terms, sum, &acc);
        exact_round(&acc, mpix_result_of(terms, sum), terms->call->result_number.bytes);
    }
}

static void pack_sum(const mpix_terms_t *terms, size_t sum, exact_span_t span, int64_t *words)
{
    if (terms->added) {
        exact_pack(&terms->added[sum], span, words);
        return;
    }
    exact_accumulator_t acc = {0};
    mpix_add_sum(terms, sum, &acc);
    exact_pack(&acc, span, words);
}

static int exchange(const mpix_terms_t *terms, exact_span_t span, size_t first, size_t sums,
                    int64_t *mine, MPI_Comm comm)
{
    size_t words_per_sum = exact_packed_words(span), words = sums * words_per_sum;
    int64_t *all = mine + words;
    for (size_t i = 0; i < sums; i++) {
        pack_sum(terms, first + i, span, mine + i * words_per_sum);
    }
    int status = PMPI_Allreduce(mine, all, (int) words, MPI_INT64_T, MPI_SUM, comm);
    for (size_t i = 0; i < sums && status == MPI_SUCCESS; i++) {
        exact_round_packed(all + i * words_per_sum, span, mpix_result_of(terms, first + i),
                           terms->call->result_number.bytes);
    }
    return status;
}

int mpix_reduce_whole(const mpix_terms_t *terms, size_t first, MPI_Comm comm)
{
    if (mpix_is_alone(comm)) {
        mpix_round_locally(terms, first);
        return MPI_SUCCESS;
    }
    exact_span_t span = exact_span(terms->widest_kind, NULL);
    size_t room = terms->sums < SHORT_MESSAGE_WORDS
                      ? SHORT_MESSAGE_WORDS
                      : mpix_least(terms->sums, LONGEST_MESSAGE_WORDS);
    size_t batch = mpix_least(terms->sums - first, room / exact_packed_words(span));
    size_t words = batch * exact_packed_words(span);
    int64_t on_stack[2 * WORDS_ON_STACK];
    int64_t *mine =
        words <= WORDS_ON_STACK ? on_stack : mpix_get_scratch(2 * words * sizeof *mine, comm);
    int status = MPI_SUCCESS;
    for (; first < terms->sums && status == MPI_SUCCESS; first += batch) {
        status = exchange(terms, span, first, mpix_least(batch, terms->sums - first), mine, comm);
    }
    if (mine != on_stack) {
        mpix_put_scratch(mine);
    }
    return status;
}
