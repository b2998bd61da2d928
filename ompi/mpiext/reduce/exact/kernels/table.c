/* The local pass of the exact sums. This file is compiled once for each flavor. */
#include "fields.h"
#include "levels.h"
#include "scatter.h"

enum {
    SAMPLE_TERMS = 128,     /* make the first guess */
    BLOCKS_REMEMBERED = 32, /* how long an outlier may keep the window wide */
    BLOCKS_UNSCANNED = 7    /* follow two in a row that were too wide for any window */
};

/* The vector code does not tell -0 from other terms. Looking ends at the first that is not -0. */
INLINE void flag_signs(exact_accumulator_t *acc, terms_t terms, size_t count)
{
    size_t bytes = exact_bytes(terms.kind);
    for (size_t i = 0; i < count && !(acc->flags & EXACT_SAW_OTHER_NUMBER); i++) {
        terms_t term = terms_from(terms, i);
        double x = load_one(term.x, bytes);
        double y = exact_is_dot(terms.kind) ? load_one(term.y, bytes) : 1;
        acc->flags |=
            flag_of_number(x == 0 || y == 0, parts_of(x).negative != parts_of(y).negative);
    }
}

/* What the blocks so far suggest for the next. */
typedef struct {
    range_t recent;
    window_t window;
    unsigned blocks, too_wide_in_a_row;
} guess_t;

INLINE void learn(guess_t *guess, range_t range, exact_terms_t kind)
{
    guess->recent = guess->blocks++ % BLOCKS_REMEMBERED ? range_union(guess->recent, range) : range;
    guess->window = window_for(guess->recent, kind);
    if (guess->window.levels == 0) {
        guess->recent = range;
        guess->window = window_for(range, kind);
    }
}

/* Sums while it scans, so that the terms are read once if the guess was right. False if no window
 * fits, and nothing was added. */
INLINE bool add_by_levels(exact_accumulator_t *acc, terms_t terms, size_t count, guess_t *guess)
{
    do {
        range_t range = try_levels(acc, terms, count, guess->window);
        bool added = is_empty(range) || covers(guess->window, range);
        learn(guess, range, terms.kind);
        if (added) {
            return true;
        }
    } while (guess->window.levels > 0);
    return false;
}

INLINE void add_block(exact_accumulator_t *acc, terms_t terms, size_t count, guess_t *guess)
{
    bool scans =
        guess->too_wide_in_a_row < 2 || guess->too_wide_in_a_row % (BLOCKS_UNSCANNED + 1) == 1;
    flag_signs(acc, terms, count);
    if (scans && add_by_levels(acc, terms, count, guess)) {
        guess->too_wide_in_a_row = 0;
    } else {
        scatter(acc, terms, count);
        guess->too_wide_in_a_row++;
    }
    carry_if_loaded(acc);
}

INLINE void add_all(exact_accumulator_t *acc, terms_t terms, size_t count)
{
    guess_t guess = {0};
    guess.recent = NO_BINADES;
    size_t in_steps = count - count % STEP_TERMS;
    if (in_steps > SAMPLE_TERMS) {
        learn(&guess, pass_with(acc, terms, SAMPLE_TERMS, 0, 0), terms.kind);
    }
    for (size_t done = 0; done < in_steps; done += BLOCK_TERMS) {
        size_t left = in_steps - done;
        add_block(acc, terms_from(terms, done), left < BLOCK_TERMS ? left : BLOCK_TERMS, &guess);
    }
    for (size_t i = in_steps; i < count; i++) {
        add_first_term(acc, terms_from(terms, i));
    }
    carry_if_loaded(acc);
}

static void sum_f32(exact_accumulator_t *acc, const char *x, const char *y, size_t count)
{
    add_all(acc, (terms_t){EXACT_SUM_F32, x, NULL}, count);
}

static void sum_f64(exact_accumulator_t *acc, const char *x, const char *y, size_t count)
{
    add_all(acc, (terms_t){EXACT_SUM_F64, x, NULL}, count);
}

static void dot_f32(exact_accumulator_t *acc, const char *x, const char *y, size_t count)
{
    add_all(acc, (terms_t){EXACT_DOT_F32, x, y}, count);
}

static void dot_f64(exact_accumulator_t *acc, const char *x, const char *y, size_t count)
{
    add_all(acc, (terms_t){EXACT_DOT_F64, x, y}, count);
}

const exact_table_t FLAVORED(exact_table) = {
    THIS_FLAVOR,
    {[EXACT_SUM_F32] = sum_f32,
     [EXACT_SUM_F64] = sum_f64,
     [EXACT_DOT_F32] = dot_f32,
     [EXACT_DOT_F64] = dot_f64},
    {outline_fields, count_wide_fields, split_fields, round_fields}};
