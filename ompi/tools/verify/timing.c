#include "timing.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "reference.h"
#include "values.h"

enum { PAGE_BYTES = 4096, PATTERN_ELEMENTS = 64, NEGLIGIBLE_COPY_BYTES = 512 };

int call_reduce_local(const workload_t *w)
{
    return MPI_Reduce_local(w->in, w->out, w->count, w->type->handle, w->op_handle);
}

char *timing_buffer(size_t bytes)
{
    bytes = (bytes / PAGE_BYTES + 2) * PAGE_BYTES;
    char *buffer = aligned_alloc(PAGE_BYTES, bytes);
    if (!buffer) {
        fprintf(stderr, "out of memory for a buffer of %zu bytes\n", bytes);
        exit(1);
    }
    return memset(buffer, 1, bytes);
}

/* From 1 to 2 in magnitude, with all the digits of the widest format. */
static binary128_t random_digits(rng_t *rng)
{
    binary128_t low = (binary128_t) next_random(rng) * 0x1p-128;
    binary128_t magnitude = 1 + (binary128_t) next_random(rng) * 0x1p-64 + low;
    return next_random(rng) % 2 ? magnitude : -magnitude;
}

/* So near the unit circle that a hundred million products stay normal. */
static void put_factor(const format_t *format, rng_t *rng, char *element)
{
    const binary128_t drift = 0x1p-23;
    if (format->family == REAL) {
        binary128_t magnitude = 1 + drift * random_digits(rng);
        put_number(format, element, next_random(rng) % 2 ? magnitude : -magnitude);
        return;
    }
    for (binary128_t norm = 0; norm < 1 - 2 * drift || norm > 1 + 2 * drift;) {
        binary128_t tangent = 0.4 * random_digits(rng), square = tangent * tangent;
        put_number(format->first, element, (1 - square) / (1 + square));
        put_number(format->first, element + format->second_at, 2 * tangent / (1 + square));
        binary128_t real = get_number(format->first, element),
                    imaginary = get_number(format->first, element + format->second_at);
        norm = real * real + imaginary * imaginary;
    }
}

static void put_tame(const workload_t *w, rng_t *rng, char *element)
{
    const format_t *format = w->type->format, *first = format->first ? format->first : format;
    int pick = (int) (next_random(rng) % 8);
    bool product = w->op == OP_AVX_PROD;
    memset(element, 0, format->extent);
    if (is_integer(first)) {
        put_number(first, element,
                   w->type->group == LOGICAL ? pick > 0
                   : product                 ? pick % 2 * 2 - 1
                                             : pick);
    } else if (product) {
        put_factor(format, rng, element);
    } else {
        put_number(first, element, random_digits(rng));
    }
    if (format->second && !product) {
        put_number(format->second, element + format->second_at,
                   format->family == COMPLEX ? random_digits(rng) : (int) (next_random(rng) % 8));
    }
}

/* A short pattern lets scalar code predict its branches, which flatters the code that we beat. */
void timing_fill(const workload_t *w)
{
    size_t extent = w->type->format->extent, bytes = (size_t) w->count * extent;
    char *buffers[] = {w->in, w->out};
    for (int i = 0; i < 2; i++) {
        rng_t rng = {(uint64_t) i};
        size_t filled = 0;
        for (; filled < bytes && filled < PATTERN_ELEMENTS * extent; filled += extent) {
            put_tame(w, &rng, buffers[i] + filled);
        }
        for (; filled < bytes; filled *= 2) {
            memcpy(buffers[i] + filled, buffers[i],
                   filled < bytes - filled ? filled : bytes - filled);
        }
    }
}

void timing_fill_random(const workload_t *w)
{
    rng_t rng = {0};
    for (int i = 0; i < w->count; i++) {
        char *element = w->in + (size_t) i * w->type->format->extent;
        if (w->type->group == LOGICAL) {
            put_tame(w, &rng, element);
        } else {
            memset(element, 0, w->type->format->extent);
            put_ill_conditioned(w->type->format, &rng, element);
        }
    }
}

void timing_pair_anew(const workload_t *w)
{
    static rng_t rng;
    size_t extent = w->type->format->extent, bytes = (size_t) w->count * extent;
    size_t shift = next_random(&rng) % (size_t) w->count * extent;
    memcpy(w->out, w->in + shift, bytes - shift);
    memcpy(w->out + bytes - shift, w->in, shift);
}

double timing_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double) time.tv_sec + 1e-9 * (double) time.tv_nsec;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *) a > *(const double *) b)
           - (*(const double *) a < *(const double *) b);
}

double timing_quantile(double *values, int count, double fraction)
{
    qsort(values, (size_t) count, sizeof *values, compare_doubles);
    double place = fraction * (count - 1);
    int below = (int) place, above = below + 1 < count ? below + 1 : below;
    return values[below] + (place - below) * (values[above] - values[below]);
}

static double time_in_a_row(const workload_t *w, long calls)
{
    if (w->comm != MPI_COMM_NULL) {
        MPI_Barrier(w->comm);
    }
    double start = timing_now();
    for (long i = 0; i < calls; i++) {
        w->call(w);
    }
    return timing_now() - start;
}

/* A long copy stays out of the time. A short one costs less than stopping the clock would. */
static double time_on_fresh_input(const workload_t *w, long calls)
{
    size_t bytes = bytes_of(w);
    double seconds = 0;
    if (bytes > NEGLIGIBLE_COPY_BYTES) {
        for (long i = 0; i < calls; i++) {
            memcpy(w->in, w->fresh, bytes);
            seconds += time_in_a_row(w, 1);
        }
        return seconds;
    }
    MPI_Barrier(w->comm);
    double start = timing_now();
    for (long i = 0; i < calls; i++) {
        memcpy(w->in, w->fresh, bytes);
        w->call(w);
    }
    return timing_now() - start;
}

double time_calls(const workload_t *w, long calls)
{
    double seconds = (w->fresh ? time_on_fresh_input : time_in_a_row)(w, calls) / (double) calls;
    if (w->comm != MPI_COMM_NULL) {
        MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, w->comm);
    }
    return seconds;
}

long calls_to_fill(const workload_t *w, double seconds)
{
    for (long calls = 1;; calls *= 4) {
        double each = time_calls(w, calls);
        if (each * (double) calls > seconds / 4) {
            /* The first call may have paid for setting something up. */
            each = each < 10 * seconds ? time_calls(w, calls) : each;
            return (long) (seconds / each) + 1;
        }
    }
}

int parse_sizes(const char *list, size_spec_t sizes[MAX_SIZES])
{
    for (int count = 0; count < MAX_SIZES && *list >= '1' && *list <= '9';) {
        char *end;
        size_t number = strtoul(list, &end, 10);
        int shift = *end == 'K' || *end == 'k'   ? 10
                    : *end == 'M' || *end == 'm' ? 20
                    : *end == 'G' || *end == 'g' ? 30
                                                 : 0;
        if (number > (size_t) INT_MAX >> shift) {
            break;
        }
        sizes[count++] = (size_spec_t){number << shift, *end == 'e'};
        end += shift || *end == 'e';
        if (*end != ',') {
            return *end ? 0 : count;
        }
        list = end + 1;
    }
    return 0;
}

int count_for(size_spec_t size, const format_t *format)
{
    return (int) (size.in_elements ? size.number
                                   : (size.number + format->extent - 1) / format->extent);
}

size_t largest_bytes(const size_spec_t *sizes, int count)
{
    size_t largest = 0;
    for (int i = 0; i < count; i++) {
        size_t bytes = sizes[i].number * (sizes[i].in_elements ? MAX_ELEMENT_BYTES : 1);
        largest = bytes > largest ? bytes : largest;
    }
    return largest;
}

size_name_t size_name(size_spec_t size)
{
    size_name_t name;
    int shift = size.in_elements               ? 0
                : size.number % (1 << 20) == 0 ? 20
                : size.number % (1 << 10) == 0 ? 10
                                               : 0;
    snprintf(name.text, sizeof name.text, "%zu%s", size.number >> shift,
             size.in_elements ? "e"
             : shift == 20    ? "M"
             : shift          ? "K"
                              : "");
    return name;
}
