/* One flavor of the exact sums against MPFR, without MPI.
 * Usage: exact_kernels FLAVOR SEED CASES [--no-fp-modes | --faulty-fma] */
#include "exact_cases.h"

#include <fenv.h>
#include <math.h>
#include <mpfr.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "ompi/mpiext/reduce/exact/kernels/built.h"
#include "test/datatype/console.h"
#include "test/datatype/flush.h"

enum { PRECISION = 4480, MODES = 16, BUFFER_BYTES = 1 << 20 };

static const exact_table_t *table;
static exact_case_t terms;
static long case_number, fields_in_levels;
static char *x_end, *y_end;
static mpfr_t truth, held, term;

static void require(bool condition, const char *what)
{
    if (!condition) {
        printf("FAILED: %s, in case %ld of kind %d with %zu terms\n", what, case_number,
               (int) terms.kind, terms.count);
        flush_output();
        exit(1);
    }
}

/* Returns the end of a buffer, beyond which a read faults. */
static char *guarded_buffer(void)
{
    char *start = mmap(NULL, 2 * (size_t) BUFFER_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start != MAP_FAILED && mprotect(start + BUFFER_BYTES, BUFFER_BYTES, PROT_NONE) == 0,
            "no memory");
    return start + BUFFER_BYTES;
}

/* Starting from -0 leaves the sign of a zero to IEEE's rules. */
static void find_truth(size_t first, size_t count)
{
    mpfr_set_zero(truth, count ? -1 : 1);
    for (size_t i = first; i < first + count; i++) {
        mpfr_set_d(term, terms.x[i], MPFR_RNDN);
        require(mpfr_mul_d(term, term, terms.y[i], MPFR_RNDN) == 0
                    && mpfr_add(truth, truth, term, MPFR_RNDN) == 0,
                "the reference was not exact");
    }
}

/* Rounding would hide a lost bit far below the result. */
static void require_every_bit(const exact_accumulator_t *acc)
{
    mpfr_set_zero(held, 1);
    for (int i = 0; i < EXACT_DIGITS; i++) {
        if (acc->digit[i]) {
            mpfr_set_si_2exp(term, acc->digit[i], EXACT_LOWEST_EXPONENT + i * EXACT_DIGIT_BITS,
                             MPFR_RNDN);
            mpfr_add(held, held, term, MPFR_RNDN);
            require(i == EXACT_DIGITS - 1 || llabs(acc->digit[i]) <= (int64_t) acc->load << 32,
                    "a digit exceeds the load");
        }
    }
    require(exact_is_sound(acc), "the load is too high");
    require(!mpfr_number_p(truth) || mpfr_equal_p(held, truth), "the digits are not the true sum");
}

static void require_rounded(uint64_t bits, size_t bytes, const char *what)
{
    double wide = mpfr_nan_p(truth) ? NAN : mpfr_get_d(truth, MPFR_RNDN);
    float narrow = mpfr_nan_p(truth) ? NAN : mpfr_get_flt(truth, MPFR_RNDN);
    uint64_t expected = 0;
    memcpy(&expected, bytes == sizeof wide ? (void *) &wide : &narrow, bytes);
    require(bits == expected, what);
}

static void enter_mode(int mode)
{
    static const int roundings[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    feclearexcept(FE_ALL_EXCEPT);
    fesetround(roundings[mode % 4]);
    set_flush(mode & 4);
    if (mode & 8) {
        feenableexcept(FE_ALL_EXCEPT);
    }
}

/* Sums the case whole, and in two parts that are merged both as they are and packed. */
static void check_case(int mode, rng_t *rng)
{
    exact_terms_t kind = terms.kind;
    size_t bytes = exact_bytes(kind), cut = random_below(rng, terms.count + 1);
    size_t length = terms.count * bytes + (random_below(rng, 4) ? 0 : random_below(rng, 64));
    char *x = x_end - length, *y = exact_is_dot(kind) ? y_end - length : NULL;
    store_numbers(x, terms.x, terms.count, kind);
    store_numbers(y, terms.y, y ? terms.count : 0, kind);

    exact_accumulator_t whole = {0}, head = {0}, tail = {0};
    int64_t words[2][2 * EXACT_DIGITS];
    uint64_t as_double = 0, as_float = 0, merged = 0, packed = 0;
    enter_mode(mode);
    uint64_t control = control_word();
    exact_add(table->add[kind], &whole, x, y, terms.count);
    exact_add(table->add[kind], &head, x, y, cut);
    exact_add(table->add[kind], &tail, x + cut * bytes, y ? y + cut * bytes : NULL,
              terms.count - cut);
    exact_span_t span = exact_span(kind, NULL);
    exact_pack(&head, span, words[0]);
    exact_pack(&tail, span, words[1]);
    for (size_t i = 0; i < exact_packed_words(span); i++) {
        words[0][i] += words[1][i];
    }
    exact_merge(&head, &tail);
    exact_round(&whole, &as_double, sizeof(double));
    exact_round(&whole, &as_float, sizeof(float));
    exact_round(&head, &merged, bytes);
    exact_round_packed(words[0], span, &packed, bytes);
    bool undisturbed = control == control_word() && !fetestexcept(FE_ALL_EXCEPT);
    fesetenv(FE_DFL_ENV);

    require(undisturbed, "the floating-point environment changed");
    find_truth(0, terms.count);
    require_every_bit(&whole);
    require_every_bit(&head);
    require_rounded(as_double, sizeof(double), "wrong as a double");
    require_rounded(as_float, sizeof(float), "wrong as a float");
    require_rounded(merged, bytes, "wrong when merged");
    require_rounded(packed, bytes, "wrong when packed");

    /* As many terms as 2^70 such ranks would bring. */
    for (int i = 0; i < 70 && case_number % 8 == 0; i++) {
        tail = whole;
        exact_merge(&whole, &tail);
        mpfr_mul_2ui(truth, truth, 1, MPFR_RNDN);
    }
    exact_round(&whole, &as_double, sizeof(double));
    require_every_bit(&whole);
    require_rounded(as_double, sizeof(double), "wrong when doubled");
}

/* A field that is too wide for its levels must keep to the digits of its outline. */
static uint64_t sum_wide_field(const exact_grid_t *grid, size_t field, exact_outline_t outline,
                               size_t bytes)
{
    exact_accumulator_t acc = {0};
    exact_span_t span = exact_span(terms.kind, &outline);
    int64_t words[2 * EXACT_DIGITS];
    uint64_t bits = 0;
    ptrdiff_t at = (ptrdiff_t) field * grid->x.field_stride;
    exact_add(table->add[terms.kind], &acc, grid->x.first + at,
              grid->y.first ? grid->y.first + at : NULL, grid->terms);
    for (int i = 0; i < EXACT_DIGITS; i++) {
        require(!acc.digit[i] || (i >= span.first && i < span.first + span.count),
                "a digit is outside the span");
    }
    exact_pack(&acc, span, words);
    exact_round_packed(words, span, &bits, bytes);
    return bits;
}

/* Cuts the case into fields, and sums them across the lanes. */
static void check_fields(rng_t *rng)
{
    enum { MOST = 20 };
    size_t bytes = exact_bytes(terms.kind), result_bytes = random_below(rng, 2) ? 4 : 8;
    size_t fields = random_below(rng, 3) ? 1 + random_below(rng, MOST) : 1,
           n = terms.count / fields;
    exact_plane_t x = {x_end - fields * n * bytes, (ptrdiff_t) (n * bytes), (ptrdiff_t) bytes,
                       bytes};
    exact_grid_t grid = {.x = x, .y = x, .fields = fields, .terms = n};
    grid.y.first = exact_is_dot(terms.kind) ? y_end - fields * n * bytes : NULL;
    store_numbers((char *) grid.x.first, terms.x, fields * n, terms.kind);
    store_numbers((char *) grid.y.first, terms.y, grid.y.first ? fields * n : 0, terms.kind);

    exact_outline_t outlines[MOST + EXACT_SPARE_FIELDS] = {0};
    int64_t words[EXACT_MOST_LEVELS * MOST + EXACT_SPARE_FIELDS] = {0};
    uint64_t results[MOST] = {0};
    size_t wide[EXACT_MOST_LEVELS];
    exact_levels_t levels = {1 + (int) random_below(rng, EXACT_MOST_LEVELS),
                             n <= 2048 && random_below(rng, 2) ? EXACT_MOST_LEVEL_BITS
                                                               : 32 + (int) random_below(rng, 14),
                             words, fields};
    table->fields.outline(&grid, outlines);
    table->fields.count_wide(outlines, fields, levels.bits, wide);
    table->fields.split(&grid, outlines, levels);
    table->fields.round(outlines, fields, levels, (char *) results, sizeof *results, result_bytes);
    for (size_t f = 0; f < fields; f++) {
        bool is_wide = exact_is_wide(outlines[f], levels.count * levels.bits);
        wide[levels.count - 1] -= is_wide;
        fields_in_levels += !is_wide;
        find_truth(f * n, n);
        require_rounded(is_wide ? sum_wide_field(&grid, f, outlines[f], result_bytes) : results[f],
                        result_bytes, is_wide ? "wrong as a wide field" : "wrong in levels");
    }
    require(wide[levels.count - 1] == 0, "the wide fields were miscounted");
}

/* Bochs 2.7's FMA gives 0 for the error of some products. Returns how many such it replaced. */
static long avoid_faulty_fma(void)
{
    long replaced = 0;
    for (size_t i = 0; terms.kind == EXACT_DOT_F64 && i < terms.count; i++) {
        int exponent;
        double x = frexp(terms.x[i], &exponent);
        double y = frexp(terms.y[i], &exponent);
        if (isfinite(x * y) && fma(x, y, -(x * y)) == 0) {
            mpfr_set_d(term, x, MPFR_RNDN);
            mpfr_mul_d(term, term, y, MPFR_RNDN);
            if (mpfr_cmp_d(term, x * y) != 0) {
                terms.y[i] = ldexp(0.5, exponent);
                replaced++;
            }
        }
    }
    return replaced;
}

int main(int argc, char **argv)
{
    op_avx_cpuid_t cpu = op_avx_read_cpuid();
    for (int flavor = 0; argc >= 4 && flavor < OP_AVX_FLAVOR_COUNT; flavor++) {
        if (strcmp(argv[1], op_avx_flavor_name(flavor)) == 0) {
            table = exact_table_for(cpu, flavor);
        }
    }
    require(table != NULL, "usage: exact_kernels FLAVOR SEED CASES, with a flavor that runs here");
    rng_t rng = {strtoull(argv[2], NULL, 10)};
    long cases = strtol(argv[3], NULL, 10);
    bool fp_modes = argc < 5 || strcmp(argv[4], "--no-fp-modes") != 0;
    bool faulty_fma = argc > 4 && strcmp(argv[4], "--faulty-fma") == 0;
    long replaced = 0;
    x_end = guarded_buffer();
    y_end = guarded_buffer();
    mpfr_inits2(PRECISION, truth, held, (mpfr_ptr) NULL);
    mpfr_init2(term, 128);
    for (case_number = 0; case_number < cases; case_number++) {
        size_t most = case_number % 1000 == 999 ? MAX_TERMS
                      : case_number % 15 == 0   ? 7000
                      : case_number % 3 == 0    ? 300
                                                : 70;
        make_case(&terms, random_below(&rng, EXACT_TERMS_COUNT), most, &rng);
        replaced += faulty_fma ? avoid_faulty_fma() : 0;
        check_case(fp_modes ? (int) random_below(&rng, MODES) : 0, &rng);
        check_fields(&rng);
    }
    require(fields_in_levels > cases / 2, "too few fields fitted their levels");
    if (faulty_fma) {
        printf("skipped %ld products on which this machine's FMA is wrong\n", replaced);
    }
    printf("exact %s: %ld cases agree with MPFR\n", op_avx_flavor_name(table->flavor), cases);
    flush_output();
    return 0;
}
