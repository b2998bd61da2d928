/* The local pass of the exact sums. This file is compiled once for each flavor. */
#include "exact/levels.h"
#include "exact/scatter.h"

/* How many blocks an outlier may keep the window wide. */
enum { BLOCKS_REMEMBERED = 32 };

/* The vector code does not tell -0 from other terms. Looking ends at the first that is not -0. */
INLINE void flag_signs(op_avx_exact_t *acc, terms_t terms, size_t count)
{
    size_t bytes = op_avx_exact_bytes(terms.kind);
    for (size_t i = 0; i < count && !(acc->flags & EXACT_SAW_OTHER_NUMBER); i++) {
        terms_t term = terms_from(terms, i);
        double x = load_one(term.x, bytes);
        double y = op_avx_exact_is_dot(terms.kind) ? load_one(term.y, bytes) : 1;
        acc->flags |= flag_of_number(x == 0 || y == 0, parts_of(x).negative != parts_of(y).negative);
    }
}

/* Tries the window that the blocks before suggest, so that the terms are most often read once. */
INLINE range_t add_block(op_avx_exact_t *acc, terms_t terms, size_t count, window_t window)
{
    range_t range;
    flag_signs(acc, terms, count);
    do {
        range = try_levels(acc, terms, count, window);
        if (is_empty(range) || covers(window, range)) {
            return range;
        }
        window = window_for(range, terms.kind);
    } while (window.levels > 0);
    scatter(acc, terms, count);
    return range;
}

INLINE void add_all(op_avx_exact_t *acc, terms_t terms, size_t count)
{
    range_t recent = NO_BINADES;
    window_t window = {0, 0};
    size_t done = 0, in_steps = count - count % STEP_TERMS;
    for (size_t blocks = 0; done < in_steps; blocks++) {
        size_t block = in_steps - done < BLOCK_TERMS ? in_steps - done : BLOCK_TERMS;
        range_t range = add_block(acc, terms_from(terms, done), block, window);
        carry_if_loaded(acc);
        done += block;
        recent = blocks % BLOCKS_REMEMBERED ? range_union(recent, range) : range;
        window = window_for(recent, terms.kind);
        if (window.levels == 0) {
            recent = range;
            window = window_for(recent, terms.kind);
        }
    }
    for (; done < count; done++) {
        add_first_term(acc, terms_from(terms, done));
    }
    carry_if_loaded(acc);
}

static void sum_f32(op_avx_exact_t *acc, const char *x, const char *y, size_t count)
{
    add_all(acc, (terms_t){EXACT_SUM_F32, x, NULL}, count);
}

static void sum_f64(op_avx_exact_t *acc, const char *x, const char *y, size_t count)
{
    add_all(acc, (terms_t){EXACT_SUM_F64, x, NULL}, count);
}

static void dot_f32(op_avx_exact_t *acc, const char *x, const char *y, size_t count)
{
    add_all(acc, (terms_t){EXACT_DOT_F32, x, y}, count);
}

static void dot_f64(op_avx_exact_t *acc, const char *x, const char *y, size_t count)
{
    add_all(acc, (terms_t){EXACT_DOT_F64, x, y}, count);
}

const op_avx_exact_table_t FLAVORED(op_avx_exact_table) = {
    THIS_FLAVOR,
    {[EXACT_SUM_F32] = sum_f32,
     [EXACT_SUM_F64] = sum_f64,
     [EXACT_DOT_F32] = dot_f32,
     [EXACT_DOT_F64] = dot_f64}};
