/* Which digits of its sums a call's first message holds.
 *
 * A short message holds those of everyday numbers. Sums that exceed it take a second message, so a
 * communicator then uses a long one for some calls. All ranks saw the same, and so choose alike. */
#include "terms.h"

#include <pthread.h>

enum {
    SHORT_WORDS = 24, /* the whole message then goes by the MPIs' quickest way */
    LONG_CALLS = 32
};

/* It is kept in the pointer of an attribute. */
typedef union {
    struct {
        uint8_t calls_left, kind, sums;
    };
    void *attribute;
} long_spell_t;

static _Atomic int spell_key = MPI_KEYVAL_INVALID;

static void make_key(void)
{
    int key = MPI_KEYVAL_INVALID;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    spell_key = key;
}

void mpix_widen_window(const mpix_terms_t *terms, MPI_Comm comm)
{
    static pthread_once_t made = PTHREAD_ONCE_INIT;
    long_spell_t spell = {.attribute = NULL};
    spell.calls_left = LONG_CALLS;
    spell.kind = (uint8_t) terms->widest_kind;
    spell.sums = (uint8_t) terms->sums;
    pthread_once(&made, make_key);
    PMPI_Comm_set_attr(comm, spell_key, spell.attribute);
}

/* Most digits lie below the point, since residuals and decaying fields have tiny terms. */
static mpix_window_t short_window(void)
{
    mpix_window_t window = {.words = SHORT_WORDS};
    int flag_words = (int) exact_packed_words((exact_span_t){0, 0});
    int point = -EXACT_LOWEST_EXPONENT / EXACT_DIGIT_BITS;
    for (int sums = 1; sums <= MPIX_FIRST_SUMS; sums++) {
        int digits = SHORT_WORDS / sums - flag_words;
        window.span_for[sums] = (exact_span_t){point - digits * 3 / 5, digits};
    }
    return window;
}

static mpix_window_t long_window(long_spell_t spell)
{
    mpix_window_t window = short_window();
    exact_span_t span = exact_span(spell.kind, NULL);
    size_t words = spell.sums * exact_packed_words(span);
    window.words = words > window.words ? words : window.words;
    for (int sums = 1; sums <= spell.sums; sums++) {
        window.span_for[sums] = span;
    }
    return window;
}

mpix_window_t mpix_next_window(MPI_Comm comm)
{
    long_spell_t spell = {.attribute = NULL};
    int is_set = 0;
    if (spell_key != MPI_KEYVAL_INVALID) {
        PMPI_Comm_get_attr(comm, spell_key, &spell.attribute, &is_set);
    }
    if (!is_set || spell.calls_left == 0) {
        return short_window();
    }
    spell.calls_left--;
    PMPI_Comm_set_attr(comm, spell_key, spell.attribute);
    return long_window(spell);
}
