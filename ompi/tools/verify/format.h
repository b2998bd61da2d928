/* The tests' own description of each element format. Of the product it uses only the names of the
 * ops and lane kinds. */
#ifndef HARNESS_FORMAT_H
#define HARNESS_FORMAT_H

#include <float.h>
#include <stdbool.h>
#include <stdint.h>

#include "ompi/mca/op/avx/op_avx_table.h"

#define COUNT_OF(array) ((int) (sizeof(array) / sizeof *(array)))

enum { MAX_ELEMENT_BYTES = 32 };

/* The extension ops follow the kernels' own. */
enum { OP_AVG = OP_AVX_OP_COUNT, OP_SUM_WIDE, OP_MPIX_MAX, OP_MPIX_MIN, OP_COUNT };

/* The predefined op by which an extension op combines. */
static inline int combining_op(int op)
{
    return op == OP_MPIX_MAX   ? OP_AVX_MAX
           : op == OP_MPIX_MIN ? OP_AVX_MIN
           : op >= OP_AVG      ? OP_AVX_SUM
                               : op;
}

#if LDBL_MANT_DIG == 64
typedef __float128 binary128_t;
#else
typedef long double binary128_t;
#endif

typedef enum { SIGNED, UNSIGNED, TRUE_IS_ALL_ONES, REAL, COMPLEX, PAIR } family_t;

typedef struct format {
    const char *name;
    family_t family;
    size_t extent;
    size_t size;       /* up to the end of the last byte that means something */
    int exponent_bits; /* REAL */
    /* COMPLEX and PAIR */
    const struct format *first, *second;
    size_t second_at;
} format_t;

extern const format_t formats[LANE_COUNT];
extern const char *const op_names[OP_COUNT]; /* without MPI_ or MPIX_, so two occur twice */

static inline op_avx_lane_t lane_of_format(const format_t *format)
{
    return (op_avx_lane_t) (format - formats);
}
static inline bool is_integer(const format_t *format) { return format->family <= TRUE_IS_ALL_ONES; }

static inline bool has_long_double(const format_t *format)
{
    return lane_of_format(format->first ? format->first : format) == LANE_LONG_DOUBLE;
}

/* False for POWER's pairs of doubles, of which the tests can neither make nor judge the bits. */
bool is_ieee(const format_t *format);

/* Whether the contract gives the op a meaning on the format. */
bool op_is_defined(int op, const format_t *format);

/* Bytes from the first element's start to the last one's end, which need not include its padding.
 */
size_t span_of(const format_t *format, size_t count);

/* Copies one element, without its padding. */
void copy_element(const format_t *format, void *to, const void *from);

/* The index of the first element that differs, or -1. Every bit counts, those of the padding in and
 * between pairs too; but any NaN equals any other. */
long first_difference(const format_t *format, const void *a, const void *b, size_t count);

bool is_nan(const format_t *real, const void *value);
bool sign_bit(const format_t *format, const void *value);

/* Most significant byte first. The text lasts for three more calls in this thread. */
const char *element_text(const format_t *format, const void *element);

#endif
