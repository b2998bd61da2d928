#include "values.h"

#include <math.h>
#include <string.h>

#include "reference.h"

enum { INTEGER_SPECIALS = 8, REAL_SPECIALS = 16 };

/* SplitMix64, by Steele, Lea and Flood. */
uint64_t next_random(rng_t *rng)
{
    uint64_t mixed = rng->state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

uint64_t digest_of(const void *data, size_t bytes)
{
    uint64_t digest = bytes;
    for (size_t at = 0; at < bytes; at += sizeof digest) {
        uint64_t word = 0;
        if (bytes - at >= sizeof word) {
            memcpy(&word, (const char *) data + at, sizeof word);
        } else {
            memcpy(&word, (const char *) data + at, bytes - at);
        }
        digest = ((digest << 23 | digest >> 41) ^ word) * 0x9e3779b97f4a7c15;
    }
    return digest;
}

static int below(rng_t *rng, int limit) { return (int) (next_random(rng) % (uint64_t) limit); }

/* The fraction's bits are given from the top of a 128-bit number, but its last one from the bottom.
 */
static void put_fields(const format_t *real, bool negative, int exponent,
                       unsigned __int128 fraction, void *element)
{
    int below_exponent = 8 * (int) real->size - 1 - real->exponent_bits;
    bool stores_leading_one = real->size == 10;
    int places = below_exponent - stores_leading_one;
    unsigned __int128 bits = (unsigned __int128) (negative << real->exponent_bits | exponent)
                                 << below_exponent
                             | (unsigned __int128) (stores_leading_one && exponent) << places
                             | fraction >> (128 - places) | (fraction & 1);
    memcpy(element, &bits, real->size);
}

static int top_exponent(const format_t *real) { return (1 << real->exponent_bits) - 1; }

/* A float index is never NaN: MPI gives that no order. */
static int index_specials(const format_t *format)
{
    return format->family == PAIR ? 4 : special_count(format->second);
}

int special_count(const format_t *format)
{
    if (format->first) {
        return special_count(format->first) * index_specials(format);
    }
    return is_integer(format) ? INTEGER_SPECIALS : REAL_SPECIALS;
}

static void put_special_real(const format_t *real, int which, void *element)
{
    unsigned __int128 all = ~(unsigned __int128) 0, quiet = all ^ all >> 1;
    int top = top_exponent(real);
    const struct {
        int exponent;
        unsigned __int128 fraction;
    } magnitudes[REAL_SPECIALS / 2] = {{0, 0},         {top / 2, 0}, {0, 1},       {0, all},
                                       {top - 1, all}, {top, 0},     {top, quiet}, {top, 1}};
    put_fields(real, which % 2, magnitudes[which / 2].exponent, magnitudes[which / 2].fraction,
               element);
}

void put_special(const format_t *format, int which, void *element)
{
    if (format->first) {
        /* As a float, the last of these would be a signalling NaN. */
        static const int indices[] = {0, -1, 7, -5000000};
        char *second = (char *) element + format->second_at;
        put_special(format->first, which / index_specials(format), element);
        if (format->family == PAIR) {
            put_number(format->second, second, indices[which % 4]);
        } else {
            put_special(format->second, which % index_specials(format), second);
        }
    } else if (is_integer(format)) {
        __int128 half = (__int128) 1 << (8 * format->size - 1);
        const __int128 values[INTEGER_SPECIALS] = {
            0, 1, -1, 2, half, half - 1, half / 2, (__int128) 1 << 4 * format->size};
        put_integer(format, element, values[which]);
    } else {
        put_special_real(format, which, element);
    }
}

static unsigned __int128 random_fraction(rng_t *rng)
{
    unsigned __int128 high = next_random(rng);
    return high << 64 | next_random(rng);
}

void put_ill_conditioned(const format_t *format, rng_t *rng, void *element)
{
    if (format->first) {
        put_ill_conditioned(format->first, rng, element);
        put_ill_conditioned(format->second, rng, (char *) element + format->second_at);
    } else if (is_integer(format)) {
        put_integer(format, element, next_random(rng));
    } else {
        int spread = format->exponent_bits > 5 ? 12 : 5;
        int exponent = top_exponent(format) / 2 - spread + below(rng, 2 * spread + 1);
        bool negative = below(rng, 2);
        put_fields(format, negative, exponent, random_fraction(rng), element);
    }
}

void put_wild(const format_t *format, rng_t *rng, void *element)
{
    int style = below(rng, 8);
    if (style < 2) {
        put_special(format, below(rng, special_count(format)), element);
    } else if (format->family == PAIR) {
        /* Few distinct values, so that ties are common. */
        if (style < 5) {
            put_number(format->first, element, below(rng, 3) - 1);
        } else {
            put_wild(format->first, rng, element);
        }
        put_number(format->second, (char *) element + format->second_at,
                   style % 2 ? below(rng, 5) - 2 : (int32_t) next_random(rng));
    } else if (format->family == REAL && style < 4) {
        int exponent = below(rng, top_exponent(format));
        put_fields(format, style % 2, exponent, random_fraction(rng), element);
    } else if (is_integer(format) && style == 2) {
        put_integer(format, element, 0);
    } else {
        put_ill_conditioned(format, rng, element);
    }
}

/* Only the first ranks contribute, which keeps even 16-bit floats exact. No product of powers of
 * 2 + i has a zero part, whose sign would depend on the order. */
void put_exact(int op, const format_t *format, int rank, rng_t *rng, void *element)
{
    static const float factors[] = {1, -1, 2, -0.5F, -2},
                       turns[][2] = {{2, 1}, {-1, 2}, {-2, -1}, {1, -2}};
    const format_t *real = format->family == COMPLEX ? format->first : format;
    float parts[2] = {op == OP_AVX_PROD ? 1.0F : 0.0F, 0};
    if (op != OP_AVX_PROD && rank < 64) {
        parts[0] = (float) (below(rng, 33) - 16);
        parts[1] = (float) (below(rng, 33) - 16);
    } else if (op == OP_AVX_PROD && rank < 8 && format->family == COMPLEX) {
        memcpy(parts, turns[below(rng, COUNT_OF(turns))], sizeof parts);
    } else if (op == OP_AVX_PROD && rank < 8) {
        parts[0] = factors[below(rng, COUNT_OF(factors))];
    }
    put_number(real, element, parts[0]);
    if (format->family == COMPLEX) {
        put_number(real, (char *) element + format->second_at, parts[1]);
    }
}
