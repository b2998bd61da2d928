/* The result contract in plain C, one element at a time. Shares no code with the kernels. */
#ifndef HARNESS_REFERENCE_H
#define HARNESS_REFERENCE_H

#include "format.h"

/* Any integer format; signed ones are sign-extended. */
__int128 get_integer(const format_t *format, const void *element);
void put_integer(const format_t *format, void *element, __int128 value);

/* Integer and real formats. Putting rounds 16-bit floats to nearest even, in any mode. */
binary128_t get_number(const format_t *format, const void *element);
void put_number(const format_t *format, void *element, binary128_t value);

/* out may be a or b. Its padding is left alone. */
void reference_reduce(int op, const format_t *format, const void *a, const void *b, void *out);

/* The format in which an average's sum is kept: float for 16-bit floats. Not for integers. */
const format_t *sum_format_of(const format_t *format);
void reference_widen(const format_t *format, const void *element, void *sum);
void reference_divide(const format_t *format, const void *sum, int divisor, void *out);

void reference_identity(int op, const format_t *format, void *out);

#endif
