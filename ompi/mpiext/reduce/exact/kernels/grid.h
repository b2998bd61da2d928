/* Loads a grid's terms: across, with one field in each lane, or along one field whose terms are
 * adjacent. That is quicker, but leaves a vector for each field to be folded into its lane. */
#ifndef MPIX_EXACT_KERNELS_GRID_H
#define MPIX_EXACT_KERNELS_GRID_H

#include "lanes.h"

#if VEC_BYTES == 64
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#elif VEC_BYTES == 32
#define EACH_LANE(f) f(0), f(1), f(2), f(3)
#else
#define EACH_LANE(f) f(0), f(1)
#endif

/* Where each lane's terms start. A lane beyond the last field repeats the first lane. */
typedef struct {
    const char *first[LANES];
} cursor_t;

/* One vector's worth of a grid's fields. */
typedef struct {
    cursor_t x, y, mask;
    vu64 live;
} band_t;

/* What a grid's loops branch on. They are compiled apart for the commonest, in which it is
 * constant. */
typedef struct {
    size_t x_bytes, y_bytes; /* 0 for a sum's y */
    bool masked, negated;
} makeup_t;

#define SUM_OF_FLOATS ((makeup_t){sizeof(float), 0, false, false})
#define SUM_OF_DOUBLES ((makeup_t){sizeof(double), 0, false, false})
#define DOT_OF_DOUBLES ((makeup_t){sizeof(double), sizeof(double), false, false})

INLINE makeup_t makeup_of(const exact_grid_t *grid)
{
    return (makeup_t){grid->x.bytes, grid->y.first ? grid->y.bytes : 0, grid->mask.first != NULL,
                      grid->negated};
}

INLINE bool has_makeup(const exact_grid_t *grid, makeup_t makeup)
{
    makeup_t own = makeup_of(grid);
    return own.x_bytes == makeup.x_bytes && own.y_bytes == makeup.y_bytes
           && own.masked == makeup.masked && own.negated == makeup.negated;
}

INLINE cursor_t cursor_at(const exact_plane_t *plane, size_t field, size_t left)
{
    const char *first = plane->first + (ptrdiff_t) field * plane->field_stride;
#define START(lane) first + (left > (lane) ? (lane) *plane->field_stride : 0)
    return (cursor_t){{EACH_LANE(START)}};
#undef START
}

INLINE band_t band_at(const exact_grid_t *grid, size_t field, size_t left, makeup_t makeup)
{
#define IS_LIVE(lane) left > (lane) ? UINT64_MAX : 0
    band_t band = {.x = cursor_at(&grid->x, field, left), .live = {EACH_LANE(IS_LIVE)}};
#undef IS_LIVE
    band.y = makeup.y_bytes ? cursor_at(&grid->y, field, left) : band.x;
    band.mask = makeup.masked ? cursor_at(&grid->mask, field, left) : band.x;
    return band;
}

INLINE vf64 gather(const cursor_t *cursor, ptrdiff_t offset, size_t bytes)
{
#define FLOAT(lane) load_one(cursor->first[lane] + offset, sizeof(float))
#define DOUBLE(lane) load_one(cursor->first[lane] + offset, sizeof(double))
    return bytes == sizeof(float) ? (vf64){EACH_LANE(FLOAT)} : (vf64){EACH_LANE(DOUBLE)};
#undef FLOAT
#undef DOUBLE
}

/* A sum's y is 1. A term that is masked out has factors of +0. */
typedef struct {
    vf64 x, y, value;
    vu64 kept;
} term_t;

/* Each lane's mask byte is `offset` past its place. */
INLINE term_t make_term(vf64 x, vf64 y, cursor_t mask, ptrdiff_t offset, makeup_t makeup)
{
    vu64 kept = ~(vu64){0};
    if (makeup.negated) {
        x = -x;
    }
    if (makeup.masked) {
#define IS_KEPT(lane) mask.first[lane][offset] ? UINT64_MAX : 0
        kept = (vu64){EACH_LANE(IS_KEPT)};
#undef IS_KEPT
        x = (vf64) ((vu64) x & kept);
        y = (vf64) ((vu64) y & kept);
    }
    return (term_t){x, y, makeup.y_bytes ? x * y : x, kept};
}

INLINE term_t term_across(const exact_grid_t *grid, const band_t *band, size_t index,
                          makeup_t makeup)
{
    ptrdiff_t i = (ptrdiff_t) index;
    vf64 x = gather(&band->x, i * grid->x.term_stride, makeup.x_bytes);
    vf64 y =
        makeup.y_bytes ? gather(&band->y, i * grid->y.term_stride, makeup.y_bytes) : (vf64){0} + 1;
    return make_term(x, y, band->mask, i * grid->mask.term_stride, makeup);
}

INLINE vf64 load_adjacent(const char *first, size_t index, size_t bytes)
{
    return bytes == sizeof(float) ? load_floats_as_doubles(first + index * sizeof(float))
                                  : load_doubles(first + index * sizeof(double));
}

INLINE term_t term_along(const exact_grid_t *grid, const band_t *band, int field, size_t index,
                         makeup_t makeup)
{
    vf64 x = load_adjacent(band->x.first[field], index, makeup.x_bytes);
    vf64 y =
        makeup.y_bytes ? load_adjacent(band->y.first[field], index, makeup.y_bytes) : (vf64){0} + 1;
#define START(lane) band->mask.first[field] + (lane) *grid->mask.term_stride
    cursor_t mask = {{EACH_LANE(START)}};
#undef START
    return make_term(x, y, mask, (ptrdiff_t) index * grid->mask.term_stride, makeup);
}

/* How many of each field's first terms to load along it. */
INLINE size_t terms_along(const exact_grid_t *grid)
{
    bool adjacent = grid->x.term_stride == (ptrdiff_t) grid->x.bytes
                    && (!grid->y.first || grid->y.term_stride == (ptrdiff_t) grid->y.bytes);
    return adjacent && grid->terms >= 2 * (size_t) LANES ? grid->terms - grid->terms % LANES : 0;
}

/* Joins the lanes that lie `apart`. The lower of each two gets a's, and the higher b's. */
INLINE vu64 fold_pair(vu64 a, vu64 b, int apart, bool greatest)
{
    PIN_BOTH(a, b);
#define STAYS(lane) (lane) & apart ? b[lane] : a[lane]
#define MOVES(lane) (lane) & apart ? b[(lane) ^ apart] : a[(lane) ^ apart]
    vu64 stays = {EACH_LANE(STAYS)}, moves = {EACH_LANE(MOVES)};
#undef STAYS
#undef MOVES
    return greatest ? (vu64) greater16((vi16) stays, (vi16) moves) : stays + moves;
}

/* Lane i gets the total of row i's lanes, or the greatest of their 16-bit parts. It spoils the
 * rows. */
INLINE vu64 fold(vu64 rows[LANES], bool greatest)
{
#pragma GCC unroll 3
    for (int stage = 0; stage < __builtin_ctz(LANES); stage++) {
        int apart = 1 << stage;
#pragma GCC unroll 4
        for (int pair = 0; pair < LANES / 2; pair++) {
            if (pair < LANES / 2 / apart) {
                rows[pair] = fold_pair(rows[2 * pair], rows[2 * pair + 1], apart, greatest);
            }
        }
    }
    return rows[0];
}

/* How many bits a term can have. */
INLINE int precision_of(makeup_t makeup)
{
    int of_x = makeup.x_bytes == sizeof(float) ? 24 : 53;
    return of_x + (!makeup.y_bytes ? 0 : makeup.y_bytes == sizeof(float) ? 24 : 53);
}

INLINE vu64 load_words(const void *from) { return (vu64) load_vec(from, VEC_BYTES); }
INLINE void store_words(void *to, vu64 words) { store_vec(to, (vec) words, VEC_BYTES); }

#endif
