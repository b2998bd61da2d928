#include "sweep.h"

#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "console.h"
#include "flush.h"
#include "ompi/tools/verify/reference.h"
#include "ompi/tools/verify/values.h"

enum {
    /* Past the size at which stores are aligned, by that step, an unrolled one and a single one. */
    SWEPT_BYTES = 1024 + 64 + 512 + 64,
    /* Past the size at which float MAX and MIN leave NaNs to the invalid flag. */
    FLAG_WATCHED_BYTES = 4096 + 512,
    POOL_BYTES = 4096,
    ALIGNMENTS = 64,
    AT_END = -1,
    CANARY = 0xa5,
    CANARY_BYTES = 128,
    TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW
};

typedef enum { TWO_BUFFERS, THREE_BUFFERS, OUT_IS_A, OUT_IS_B, ALIASING_COUNT } aliasing_t;

/* The invalid flag before a call, which must be the same afterwards. */
typedef enum { FLAG_IS_FREE, FLAG_IS_CLEAR, FLAG_IS_RAISED } flag_t;

typedef struct {
    size_t first, count; /* of the pool */
    int offsets[3];      /* of a, b and out: from the guard page in front, or AT_END */
} placement_t;

typedef struct {
    const subject_t *subject;
    sweep_options_t *options;
    rng_t rng;
    long case_number;
    const char *stage;
    int traps;
    flag_t flag;
    bool flush, failed;
    size_t pool_count;
} run_t;

/* Inputs, and the expected output for each aliasing. Paddings differ, so that a copied one shows.
 */
static char pool_a[ARENA_BYTES], pool_b[ARENA_BYTES], expected[ALIASING_COUNT][ARENA_BYTES];
static char *arenas[3];
static const run_t *current;

char *guarded_arena(void)
{
    size_t page = (size_t) sysconf(_SC_PAGESIZE);
    char *start = mmap(NULL, ARENA_BYTES + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start + page, ARENA_BYTES, PROT_READ | PROT_WRITE) != 0) {
        perror("guarded_arena");
        exit(2);
    }
    return start + page;
}

static void report(const run_t *run, const char *problem)
{
    printf("FAILED in %s: %s\n  repeat with: %s %s --seed %llu --case %ld%s%s\n", run->stage,
           problem, run->options->command, run->subject->selector,
           (unsigned long long) run->options->seed, run->case_number,
           run->options->quick ? " --quick" : "", run->options->long_buffers ? " --long" : "");
    flush_output();
}

/* Not safe in a signal handler, but the kernel that raised the signal holds no lock. */
static void on_crash(int number)
{
    if (current) {
        report(current, strsignal(number));
    }
    _exit(1);
}

static void expect(const subject_t *subject, const char *a, const char *b, char *out)
{
    const format_t *format = subject->format;
    char x[MAX_ELEMENT_BYTES] = {0}, y[MAX_ELEMENT_BYTES] = {0};
    if (subject->op != OP_AVG) {
        reference_reduce(subject->op, format, a, b, out);
    } else if (is_integer(format)) {
        put_integer(format, out,
                    (get_integer(format, a) * (subject->divisor - 1) + get_integer(format, b))
                        / subject->divisor);
    } else {
        reference_widen(format, a, x);
        reference_widen(format, b, y);
        reference_reduce(OP_AVX_SUM, sum_format_of(format), x, y, x);
        reference_divide(format, x, subject->divisor, out);
    }
}

static void expect_at(const run_t *run, size_t at)
{
    static const aliasing_t in_place[] = {TWO_BUFFERS, OUT_IS_A, OUT_IS_B};
    expect(run->subject, pool_a + at, pool_b + at, expected[THREE_BUFFERS] + at);
    for (int i = 0; i < COUNT_OF(in_place); i++) {
        copy_element(run->subject->format, expected[in_place[i]] + at,
                     expected[THREE_BUFFERS] + at);
    }
}

typedef void fill_fn(run_t *run, size_t index, char *a, char *b);

static void fill_pool(run_t *run, const char *stage, size_t count, fill_fn *fill)
{
    const format_t *format = run->subject->format;
    size_t bytes = count * format->extent;
    run->stage = stage;
    run->pool_count = count;
    memset(pool_a, 0x91, bytes);
    memset(pool_b, 0xff, bytes);
    for (size_t i = 0; i < count; i++) {
        fill(run, i, pool_a + i * format->extent, pool_b + i * format->extent);
    }
    memset(expected[THREE_BUFFERS], CANARY, bytes);
    memcpy(expected[OUT_IS_A], pool_a, bytes);
    memcpy(expected[OUT_IS_B], pool_b, bytes);
    memcpy(expected[TWO_BUFFERS], pool_b, bytes);
    for (size_t at = 0; at < bytes; at += format->extent) {
        expect_at(run, at);
    }
}

/* The canaries on either side of a buffer, as far as the arena reaches. */
static bool canaries(char *arena, char *buffer, size_t bytes, bool lay)
{
    static char pattern[CANARY_BYTES];
    size_t before = (size_t) (buffer - arena), after = ARENA_BYTES - before - bytes;
    before = before < CANARY_BYTES ? before : CANARY_BYTES;
    after = after < CANARY_BYTES ? after : CANARY_BYTES;
    if (lay) {
        memset(pattern, CANARY, sizeof pattern);
        memset(buffer - before, CANARY, before + bytes + after);
    }
    return memcmp(buffer - before, pattern, before) == 0
           && memcmp(buffer + bytes, pattern, after) == 0;
}

/* Which NaN a result is may differ between architectures. */
static void add_to_digest(uint64_t *digest, const format_t *format, const char *element)
{
    if (format->first) {
        add_to_digest(digest, format->first, element);
        add_to_digest(digest, format->second, element + format->second_at);
    } else {
        *digest = *digest * 31 + (is_nan(format, element) ? 1 : digest_of(element, format->size));
    }
}

static void run_case(run_t *run, placement_t place, aliasing_t aliasing)
{
    const format_t *format = run->subject->format;
    size_t from = place.first * format->extent, bytes = span_of(format, place.count);
    char *buffers[3];
    for (int i = 0; i < 3; i++) {
        buffers[i] =
            arenas[i]
            + (place.offsets[i] == AT_END ? ARENA_BYTES - bytes : (size_t) place.offsets[i]);
    }
    int target = aliasing == THREE_BUFFERS ? 2 : aliasing == OUT_IS_A ? 0 : 1;
    char *out = buffers[target];
    canaries(arenas[target], out, bytes, true);
    memcpy(buffers[0], pool_a + from, bytes);
    memcpy(buffers[1], pool_b + from, bytes);

    if (run->traps) {
        feclearexcept(FE_ALL_EXCEPT);
        feenableexcept(run->traps);
    }
    if (run->flag == FLAG_IS_CLEAR) {
        feclearexcept(FE_INVALID);
    } else if (run->flag == FLAG_IS_RAISED) {
        feraiseexcept(FE_INVALID);
    }
    set_flush(run->flush);
    run->subject->run(run->subject, aliasing == TWO_BUFFERS, buffers[0], buffers[1], out,
                      (int) place.count);
    set_flush(false);
    bool raised = run->traps && fetestexcept(run->traps);
    bool changed_flag = run->flag != FLAG_IS_FREE
                        && (fetestexcept(FE_INVALID) != 0) != (run->flag == FLAG_IS_RAISED);
    if (run->traps) {
        fedisableexcept(run->traps);
    }

    char text[512];
    const char *problem = NULL;
    long wrong = first_difference(format, out, expected[aliasing] + from, place.count);
    if (wrong >= 0) {
        size_t at = (size_t) wrong * format->extent;
        snprintf(text, sizeof text,
                 "element %ld of %zu: %s with %s gave %s, not %s (or its padding changed)", wrong,
                 place.count, element_text(format, pool_a + from + at),
                 element_text(format, pool_b + from + at), element_text(format, out + at),
                 element_text(format, expected[aliasing] + from + at));
        problem = text;
    } else if (!canaries(arenas[target], out, bytes, false)) {
        problem = "wrote outside the output";
    } else if ((target != 0 && memcmp(buffers[0], pool_a + from, bytes) != 0)
               || (target != 1 && memcmp(buffers[1], pool_b + from, bytes) != 0)) {
        problem = "changed an input";
    } else if (raised) {
        problem = "raised a floating-point exception";
    } else if (changed_flag) {
        problem = "changed the invalid flag";
    }
    if (problem) {
        report(run, problem);
        run->failed = true;
    }
    for (size_t i = 0; run->options->digests && !has_long_double(format) && i < place.count; i++) {
        add_to_digest(&run->options->digest, format, out + i * format->extent);
    }
}

static void run_forms(run_t *run, size_t count, int a, int b, int out)
{
    placement_t place = {
        next_random(&run->rng) % (run->pool_count - count + 1), count, {a, b, out}};
    for (aliasing_t aliasing = 0; aliasing < ALIASING_COUNT && !run->failed; aliasing++) {
        run->case_number++;
        if (run->options->only_case < 0 || run->options->only_case == run->case_number) {
            run_case(run, place, aliasing);
            run->options->cases_run++;
        }
    }
}

static int any_offset(run_t *run) { return (int) (next_random(&run->rng) % ALIGNMENTS); }

static void run_lengths(run_t *run, size_t up_to_bytes)
{
    size_t extent = run->subject->format->extent;
    for (size_t count = 0; count * extent <= up_to_bytes;
         count += run->options->quick && count > 16 ? 1 + count / 4 : 1) {
        int a = any_offset(run), b = any_offset(run), out = any_offset(run);
        run_forms(run, count, AT_END, AT_END, AT_END);
        run_forms(run, count, 0, 0, 0);
        run_forms(run, count, a, b, out);
    }
}

static void run_alignments(run_t *run)
{
    static const size_t lengths[] = {40, 328, SWEPT_BYTES};
    for (int offset = 1; offset < ALIGNMENTS; offset += run->options->quick ? 15 : 1) {
        for (int i = 0; i < COUNT_OF(lengths); i++) {
            size_t count = lengths[i] / run->subject->format->extent;
            run_forms(run, count, offset, 0, 0);
            run_forms(run, count, 0, offset, 0);
            run_forms(run, count, 0, 0, offset);
        }
    }
}

/* All of the pool through the long path, and samples through the short ones. */
static void run_pool(run_t *run)
{
    run_forms(run, run->pool_count, 0, 0, 0);
    for (size_t count = 1; count <= 16 && count < run->pool_count; count++) {
        run_forms(run, count, AT_END, AT_END, AT_END);
    }
}

/* Repeats the pool up to the size at which the kernels prefetch. */
static void run_prefetching(run_t *run)
{
    size_t extent = run->subject->format->extent;
    char *pools[] = {pool_a, pool_b, expected[0], expected[1], expected[2], expected[3]};
    for (int i = 0; i < COUNT_OF(pools); i++) {
        for (size_t at = POOL_BYTES; at < ARENA_BYTES; at += POOL_BYTES) {
            memcpy(pools[i] + at, pools[i], POOL_BYTES);
        }
    }
    run->stage = "a long buffer";
    run->pool_count = ARENA_BYTES / extent;
    run_forms(run, run->pool_count - 3, AT_END, AT_END, AT_END);
}

static void fill_wild(run_t *run, size_t index, char *a, char *b)
{
    put_wild(run->subject->format, &run->rng, a);
    put_wild(run->subject->format, &run->rng, b);
}

static void fill_byte_pairs(run_t *run, size_t index, char *a, char *b)
{
    *a = (char) (index >> 8);
    *b = (char) index;
}

/* Every pair of specials if they fit in the pool, or else random pairs. */
static void fill_special_pairs(run_t *run, size_t index, char *a, char *b)
{
    size_t specials = (size_t) special_count(run->subject->format);
    size_t pair = run->pool_count == specials * specials
                      ? index
                      : next_random(&run->rng) % (specials * specials);
    put_special(run->subject->format, (int) (pair / specials), a);
    put_special(run->subject->format, (int) (pair % specials), b);
}

static bool only_compares(int op)
{
    return op == OP_AVX_MAX || op == OP_AVX_MIN || op == OP_AVX_MAXLOC || op == OP_AVX_MINLOC;
}

/* Data on which the op itself raises nothing. Comparisons meet quiet NaNs, and indices that look
 * like signalling ones. */
static void fill_quiet(run_t *run, size_t index, char *a, char *b)
{
    const format_t *format = run->subject->format;
    char *operands[] = {a, b};
    for (int i = 0; i < 2; i++) {
        if (only_compares(run->subject->op) && !is_integer(format)) {
            /* The last eighth of the specials is the signalling NaNs. */
            put_special(format,
                        (int) (next_random(&run->rng) % (uint64_t) (special_count(format) / 8 * 7)),
                        operands[i]);
        } else if (is_integer(format)) {
            put_wild(format, &run->rng, operands[i]);
        } else {
            put_exact(run->subject->op, format, 0, &run->rng, operands[i]);
        }
    }
}

static void fill_ordinary(run_t *run, size_t index, char *a, char *b)
{
    put_ill_conditioned(run->subject->format, &run->rng, a);
    put_ill_conditioned(run->subject->format, &run->rng, b);
}

/* Float MAX and MIN take a quicker way through a long buffer unless they notice a special value in
 * it. So each pair of those gets a buffer to itself, at a place that moves on each time. */
static void run_lone_specials_in(run_t *run, const char *stage, size_t bytes, int specials)
{
    const format_t *format = run->subject->format;
    int turns = run->options->quick ? 1 : 8;
    size_t count = bytes / format->extent, at = 0;
    fill_pool(run, stage, count, fill_ordinary);
    run_forms(run, count, 0, 0, 0);
    for (int pair = 0; pair < turns * specials * specials; pair++) {
        at = (at + 37 * format->extent) % bytes;
        put_special(format, pair / specials % specials, pool_a + at);
        put_special(format, pair % specials, pool_b + at);
        expect_at(run, at);
        run_forms(run, count, 0, 0, pair / (specials * specials) % 2 * 16);
        fill_ordinary(run, 0, pool_a + at, pool_b + at);
        expect_at(run, at);
    }
}

static void run_lone_specials(run_t *run, const char *stage)
{
    int specials = special_count(run->subject->format);
    run_lone_specials_in(run, stage, SWEPT_BYTES, specials);
    run_lone_specials_in(run, stage, FLAG_WATCHED_BYTES, specials);
}

/* A quiet NaN neither traps, nor raises the flag, nor makes the caller lose it. */
static void run_lone_quiet_specials(run_t *run)
{
    int specials = special_count(run->subject->format) / 8 * 7;
    run->flag = FLAG_IS_CLEAR;
    run_lone_specials_in(run, "a lone quiet value, flag clear", FLAG_WATCHED_BYTES, specials);
    run->flag = FLAG_IS_RAISED;
    run_lone_specials_in(run, "a lone quiet value, flag raised", FLAG_WATCHED_BYTES, specials);
    run->flag = FLAG_IS_FREE;
    run->traps = TRAPS;
    run_lone_specials_in(run, "a lone quiet value, traps", FLAG_WATCHED_BYTES, specials);
    run->traps = 0;
}

static bool is_extreme(int op) { return op == OP_AVX_MAX || op == OP_AVX_MIN; }

static bool has_quick_pass(const subject_t *subject)
{
    size_t extent = subject->format->extent;
    return is_extreme(subject->op) && !is_integer(subject->format) && (extent == 4 || extent == 8);
}

static void run_fp_modes(run_t *run, size_t pool_count)
{
    static const int roundings[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    for (int i = 0; i < COUNT_OF(roundings); i++) {
        fesetround(roundings[i]);
        fill_pool(run, "directed rounding", pool_count, fill_wild);
        run_pool(run);
    }
    fesetround(FE_TONEAREST);

    fill_pool(run, "traps", pool_count, fill_quiet);
    run->traps = TRAPS;
    run_lengths(run, 384);
    run_pool(run);
    run->traps = 0;

    if (has_quick_pass(run->subject)) {
        run_lone_quiet_specials(run);
    }
    if (is_extreme(run->subject->op)) {
        fill_pool(run, "denormals-are-zero", pool_count, fill_special_pairs);
        run->flush = true;
        run_pool(run);
        if (has_quick_pass(run->subject)) {
            run_lone_specials(run, "a lone special value, denormals-are-zero");
        }
        run->flush = false;
    }
}

bool sweep(const subject_t *subject, sweep_options_t *options)
{
    const format_t *format = subject->format;
    run_t run = {.subject = subject, .options = options, .rng = {options->seed}};
    size_t pool_count = POOL_BYTES / format->extent,
           pairs = (size_t) special_count(format) * (size_t) special_count(format);
    size_t room = (size_t) POOL_BYTES * (options->quick ? 4 : 32) / format->extent;
    if (!arenas[0]) {
        for (int i = 0; i < 3; i++) {
            arenas[i] = guarded_arena();
        }
        static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
        for (int i = 0; i < COUNT_OF(signals); i++) {
            sigaction(signals[i], &(struct sigaction){.sa_handler = on_crash}, NULL);
        }
    }
    current = &run;

    fill_pool(&run, "lengths", pool_count, fill_wild);
    run_lengths(&run, SWEPT_BYTES);
    run.stage = "alignments";
    run_alignments(&run);
    if (options->long_buffers && subject->op != OP_AVG) {
        run_prefetching(&run);
    }
    fill_pool(&run, "special values", pairs < room ? pairs : room, fill_special_pairs);
    run_pool(&run);
    if (has_quick_pass(subject)) {
        run_lone_specials(&run, "a lone special value");
    }
    if (format->extent == 1 && !options->quick) {
        fill_pool(&run, "all pairs of bytes", 1 << 16, fill_byte_pairs);
        run_pool(&run);
    }
    if (!options->no_fp_modes && (!is_integer(format) || subject->op == OP_AVG)) {
        run_fp_modes(&run, pool_count);
    }
    current = NULL;
    return !run.failed;
}
