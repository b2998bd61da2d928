/* A call's first message. Its length does not depend on the arguments, so ranks that disagree all
 * learn of it. It also has room for the sums of one field, which then need no other message. */
#include "terms.h"

/* What a rank can say of its call. */
typedef enum {
    HAS_FAULT,
    HAS_OTHER_SHAPE,
    HAS_DOUBLE_TERMS,
    HAS_PRODUCTS,
    WANTS_FLOATS,
    WANTS_DOUBLES,
    WANTS_REAL,
    WANTS_COMPLEX,
    EXCEEDS_WINDOW,
    CLAIM_COUNT
} claim_t;

typedef unsigned claims_t; /* a bit for each */

/* A packed sum is shorter than an accumulator and four words. */
enum { MOST_SUM_WORDS = MPIX_FIRST_SUMS * (EXACT_DIGITS + 4) };

/* Ranks add these up as 64-bit words. */
typedef struct {
    uint64_t shape;
    uint32_t claimants[(CLAIM_COUNT + 1) / 2 * 2];
    int64_t sums[MOST_SUM_WORDS];
} message_t;

static claims_t claim_if(bool holds, claim_t claim) { return (claims_t) holds << claim; }
static bool is_claimed(claims_t claims, claim_t claim) { return claims >> claim & 1; }

static bool has_terms(claims_t claims)
{
    return is_claimed(claims, WANTS_FLOATS) || is_claimed(claims, WANTS_DOUBLES);
}

/* The types of a rank without terms bind nobody, but its result must hold the others' sum. */
static claims_t claims_of(const mpix_terms_t *terms, mpix_fault_t fault)
{
    const mpix_call_t *call = terms->call;
    mpix_number_t result = call->result_number;
    claims_t claims = claim_if(fault.code != MPI_SUCCESS, HAS_FAULT);
    if (terms->sums > 0 && !call->takes_peers_type) {
        claims |= claim_if(true, result.parts == 2 ? WANTS_COMPLEX : WANTS_REAL);
    }
    if (terms->sums > 0 && terms->elements > 0) {
        claims |= claim_if(true, result.bytes == sizeof(float) ? WANTS_FLOATS : WANTS_DOUBLES);
        claims |= claim_if(exact_bytes(terms->kind) == sizeof(double), HAS_DOUBLE_TERMS);
        claims |= claim_if(exact_is_dot(terms->kind), HAS_PRODUCTS);
    }
    return claims;
}

/* The window's last digit must be free for carries. */
static bool fits(const exact_accumulator_t *acc, exact_terms_t kind, exact_span_t window)
{
    exact_span_t span = exact_span(kind, NULL);
    int64_t outside = 0;
    for (int i = span.first; i < window.first; i++) {
        outside |= acc->digit[i];
    }
    for (int i = window.first + window.count - 1; i < span.first + span.count; i++) {
        outside |= acc->digit[i];
    }
    return outside == 0;
}

/* Returns whether all sums fit. Their accumulators stay, for a second message. */
static bool pack_sums(mpix_terms_t *terms, exact_span_t window, exact_accumulator_t *accs,
                      int64_t *words)
{
    bool all_fit = true;
    for (size_t sum = 0; sum < terms->sums; sum++) {
        accs[sum] = (exact_accumulator_t){0};
        mpix_add_sum(terms, sum, &accs[sum]);
        all_fit &= fits(&accs[sum], terms->kind, window);
        exact_pack(&accs[sum], window, words + sum * exact_packed_words(window));
    }
    terms->added = accs;
    return all_fit;
}

static void round_sums(const mpix_terms_t *terms, exact_span_t window, const int64_t *words)
{
    for (size_t sum = 0; sum < terms->sums; sum++) {
        exact_round_packed(words + sum * exact_packed_words(window), window,
                           mpix_result_of(terms, sum), terms->call->result_number.bytes);
    }
}

/* Adds to *claims those of all other ranks. On an intercommunicator a rank hears only of the other
 * group, which then tells it of its own. */
static int exchange(message_t *mine, message_t *all, size_t sum_words, claims_t *claims,
                    MPI_Comm comm)
{
    int is_inter = 0, senders = 0;
    PMPI_Comm_test_inter(comm, &is_inter);
    (is_inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &senders);
    for (int claim = 0; claim < CLAIM_COUNT; claim++) {
        mine->claimants[claim] = is_claimed(*claims, claim);
    }
    size_t words = offsetof(message_t, sums) / sizeof(uint64_t) + sum_words;
    int status = PMPI_Allreduce(mine, all, (int) words, MPI_UINT64_T, MPI_SUM, comm);
    if (status != MPI_SUCCESS) {
        return status;
    }
    for (int claim = 0; claim < CLAIM_COUNT; claim++) {
        *claims |= claim_if(all->claimants[claim] > 0, claim);
    }
    *claims |= claim_if(all->shape != mine->shape * (uint64_t) senders, HAS_OTHER_SHAPE);
    if (is_inter) {
        claims_t known = *claims;
        status = PMPI_Allreduce(&known, claims, 1, MPI_UNSIGNED, MPI_BOR, comm);
        *claims |= known;
    }
    return status;
}

static mpix_fault_t disagreement_in(claims_t claims)
{
    if (is_claimed(claims, HAS_FAULT)) {
        return (mpix_fault_t){MPI_ERR_ARG, "another rank's arguments are bad"};
    }
    if (is_claimed(claims, HAS_OTHER_SHAPE)) {
        return (mpix_fault_t){MPI_ERR_DIMS, "the ranks' results differ in number or shape"};
    }
    if (is_claimed(claims, WANTS_REAL) && is_claimed(claims, WANTS_COMPLEX)) {
        return (mpix_fault_t){MPI_ERR_TYPE, "the result is complex on some ranks only"};
    }
    if (is_claimed(claims, WANTS_FLOATS) && is_claimed(claims, WANTS_DOUBLES)) {
        return (mpix_fault_t){
            MPI_ERR_TYPE, "the result has single precision on some ranks, and double on others"};
    }
    return MPIX_NO_FAULT;
}

static void adopt(mpix_terms_t *terms, claims_t claims)
{
    mpix_call_t *call = terms->call;
    terms->widest_kind =
        exact_kind(is_claimed(claims, HAS_PRODUCTS), !is_claimed(claims, HAS_DOUBLE_TERMS));
    if (call->takes_peers_type && has_terms(claims)) {
        call->result_number.bytes =
            is_claimed(claims, WANTS_FLOATS) ? sizeof(float) : sizeof(double);
        call->result_number.parts = is_claimed(claims, WANTS_COMPLEX) ? 2 : 1;
        terms->sums = terms->fields * call->result_number.parts;
    }
}

int mpix_agree(mpix_terms_t *terms, exact_accumulator_t accs[MPIX_FIRST_SUMS], mpix_fault_t *fault,
               mpix_remainder_t *remainder, MPI_Comm comm)
{
    message_t mine, all;
    mpix_window_t window = mpix_next_window(comm);
    claims_t claims = claims_of(terms, *fault);
    memset(&mine, 0, offsetof(message_t, sums) + window.words * sizeof *mine.sums);
    mine.shape = terms->shape;
    if (terms->elements > 0 && terms->sums > 0) {
        bool is_held = terms->sums <= MPIX_FIRST_SUMS
                       && pack_sums(terms, window.span_for[terms->sums], accs, mine.sums);
        claims |= claim_if(!is_held, EXCEEDS_WINDOW);
    }
    int status = exchange(&mine, &all, window.words, &claims, comm);
    *remainder = MPIX_NOTHING_REMAINS;
    *fault = mpix_first_fault(*fault, disagreement_in(claims));
    if (status != MPI_SUCCESS || fault->code) {
        return status;
    }
    adopt(terms, claims);
    if (!has_terms(claims)) {
        *remainder = MPIX_ROUNDING_REMAINS;
    } else if (!is_claimed(claims, EXCEEDS_WINDOW)) {
        round_sums(terms, window.span_for[terms->sums], all.sums);
    } else {
        *remainder = MPIX_REDUCTION_REMAINS;
        if (terms->sums <= MPIX_FIRST_SUMS) {
            mpix_widen_window(terms, comm);
        }
    }
    return MPI_SUCCESS;
}
