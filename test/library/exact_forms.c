/* Each of the exact sums in C, against MPFR, on any MPI. All ranks draw all the data, so the
 * digest must not depend on their number. Usage: exact_forms SCENARIO */
#include <mpix_reduce.h>

#include <dlfcn.h>
#include <fenv.h>
#include <math.h>
#include <sys/resource.h>

#include "../common/scenario.h"
#include "oracle.h"

#define WORLD MPI_COMM_WORLD
#define PICK(...) ((const int[]){__VA_ARGS__}[below(sizeof((int[]){__VA_ARGS__}) / sizeof(int))])

enum { MOST_ELEMENTS = 150000 };

static uint64_t state = 1, digest;

static uint64_t next(uint64_t *of)
{
    uint64_t z = *of += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 31) * UINT64_C(0xd6e8feb86659fd93);
    return z ^ z >> 29;
}

static int below(size_t end) { return (int) (next(&state) % end); }

/* Its numbers are held as doubles, exactly. */
typedef struct {
    bool single, is_complex;
    double parts[2][MOST_ELEMENTS];
    double memory[2 * MOST_ELEMENTS];
} array_t;

static array_t x, y, result;

static MPI_Datatype type_of(const array_t *a)
{
    return a->is_complex ? (a->single ? MPI_C_FLOAT_COMPLEX : MPI_C_DOUBLE_COMPLEX)
                         : (a->single ? MPI_FLOAT : MPI_DOUBLE);
}

static char *element(array_t *a, size_t i)
{
    return (char *) a->memory + i * (a->single ? 4 : 8) * (a->is_complex ? 2 : 1);
}

static void store(array_t *a, int count)
{
    for (int i = 0; i < count * (1 + a->is_complex); i++) {
        double *value = a->is_complex ? &a->parts[i % 2][i / 2] : &a->parts[0][i];
        if (a->single) {
            float narrow = (float) *value;
            memcpy((char *) a->memory + (size_t) i * sizeof narrow, &narrow, sizeof narrow);
            *value = narrow;
        } else {
            a->memory[i] = *value;
        }
    }
}

static double draw(int top, int binades)
{
    double mantissa = below(8) ? (double) (next(&state) >> 11) : 0x1p53 - 1;
    int sign = PICK(1, 1, -1);
    return ldexp(sign * mantissa, top - 53 - below((size_t) binades + 1));
}

enum { ORDINARY, SCALED, EXTREME, WILD, ZEROS, SPECIAL, TIE, STYLES };

static void draw_field(double *to, int terms, int style, int binades, bool single)
{
    static const double specials[] = {NAN, INFINITY, -INFINITY, INFINITY};
    int reach = single ? 127 : 1023, sign = PICK(1, -1);
    int top = style == SCALED    ? below((size_t) reach) - reach / 2
              : style == EXTREME ? sign * (reach + 20 - below((size_t) reach / 3))
                                 : 10;
    for (int i = 0; i < terms; i++) {
        to[i] = style == WILD                    ? draw(reach, 2 * reach)
                : style == ZEROS || style == TIE ? (below(16) ? -0.0 : 0.0)
                                                 : draw(top > reach ? reach : top, binades);
    }
    for (int i = style == SPECIAL ? PICK(1, 2) : 0; i > 0; i--) {
        int at = below((size_t) terms);
        to[at] = specials[below(4)];
    }
    if (style == TIE && terms >= 3) { /* half of the last place, and far less either way */
        int precision = result.single ? 24 : 53, nudge = PICK(1, -1, 0), odd = below(2);
        to[0] = sign * (1 + ldexp(odd, 1 - precision));
        to[terms / 2] = ldexp(PICK(1, -1), -precision);
        to[terms - 1] = ldexp(nudge, -precision - 1 - below((size_t) binades + 1));
    }
}

static void draw_arrays(int fields, int terms, bool dot)
{
    int binades = PICK(0, 20, 20, 45, 100, 200), rarity = PICK(1, 4, 50, 2000);
    for (int at = 0; at < fields * terms; at += terms) {
        for (int part = 0; part < 2; part++) {
            int style = below((size_t) rarity) ? PICK(ORDINARY, SCALED, TIE) : below(STYLES);
            draw_field(x.parts[part] + at, terms, style, binades, x.single);
            int of_y = below((size_t) rarity) ? ORDINARY : below(STYLES);
            draw_field(y.parts[part] + at, terms, of_y, binades / 4, y.single);
            for (int i = 0; (!dot || style == TIE) && i < terms; i++) {
                y.parts[part][at + i] = 1;
            }
        }
    }
    store(&x, fields * terms);
    store(&y, fields * terms);
}

/* One part of every field's result. An element gives it up to two products. */
static void find_truth(int fields, int terms, int part, bool conjugated, double *truth)
{
    static double left[2 * MOST_ELEMENTS], right[2 * MOST_ELEMENTS];
    static char keep[2 * MOST_ELEMENTS];
    for (int i = 0; i < 2 * fields * terms; i++) {
        int of_x = i % 2, of_y = of_x ^ part;
        double sign = (of_x && conjugated ? -1 : 1) * (of_x && of_y ? -1 : 1);
        left[i] = sign * x.parts[of_x][i / 2];
        right[i] = y.parts[of_y][i / 2];
        keep[i] = (char) (of_x <= x.is_complex && of_y <= y.is_complex);
    }
    oracle_sums(fields, 2 * terms, left, right, keep, result.single, truth);
}

static void expect_bits(const void *got, double truth, bool single)
{
    uint64_t bits = 0, expected = 0;
    float narrow = (float) truth;
    memcpy(&bits, got, single ? 4 : 8);
    memcpy(&expected, single ? (void *) &narrow : &truth, single ? 4 : 8);
    EXPECT(bits == expected);
    digest = digest * 1000003 + bits;
}

/* Every rank draws the same cuts, some of which leave a rank nothing. */
static int my_share(int terms, int *first)
{
    static uint64_t cuts;
    int mine = 0;
    for (int r = 0, at = 0; r < size; r++) {
        int share = r == size - 1 ? terms - at : (int) (next(&cuts) % (size_t) (terms - at + 1));
        share = r < size - 1 && next(&cuts) % 3 == 0 ? 0 : share;
        *first = r == rank ? at : *first;
        mine = r == rank ? share : mine;
        at += share;
    }
    return mine;
}

typedef enum { SUM, DOT, DOTC, MIXED_SUM, MIXED_DOT, FUNCTIONS } function_t;

/* In a floating-point environment that must change nothing, and be left as it was. */
static void call(function_t function, int fields, int terms)
{
    int first = 0, n = my_share(terms, &first);
    const void *xs = n ? element(&x, (size_t) first) : NULL;
    const void *ys = n ? element(&y, (size_t) first) : NULL;
    int rounding = PICK(FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO);
    fesetround(rounding);
    feclearexcept(FE_ALL_EXCEPT);
    if (function == SUM) {
        MPIX_Sum_exact(xs, n, fields, terms, type_of(&x), result.memory, WORLD);
    } else if (function == MIXED_SUM) {
        MPIX_Sum_exact_mixed(xs, n, fields, terms, type_of(&x), result.memory, type_of(&result),
                             WORLD);
    } else if (function == MIXED_DOT) {
        MPIX_Dot_exact_mixed(xs, ys, n, fields, terms, terms, type_of(&x), type_of(&y),
                             result.memory, type_of(&result), WORLD);
    } else {
        (function == DOT ? MPIX_Dot_exact : MPIX_Dotc_exact)(xs, ys, n, fields, terms, terms,
                                                             type_of(&x), result.memory, WORLD);
    }
    /* The MPI's own timers may raise the inexact flag. */
    EXPECT(fegetround() == rounding && !fetestexcept(FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW));
    fesetround(FE_TONEAREST);
}

static void check_function(function_t function, int fields, int terms)
{
    static double truth[MOST_ELEMENTS];
    bool dot = function != SUM && function != MIXED_SUM;
    x.single = below(2);
    x.is_complex = below(3) == 0 || function == DOTC;
    y.single = function == MIXED_DOT ? below(2) : x.single;
    y.is_complex = function == MIXED_DOT ? below(3) == 0 : dot && x.is_complex;
    result.single = function >= MIXED_SUM ? below(2) : x.single;
    result.is_complex = x.is_complex || y.is_complex;
    draw_arrays(fields, terms, dot);
    *element(&result, (size_t) fields) = 7;
    call(function, fields, terms);
    EXPECT(*element(&result, (size_t) fields) == 7);
    for (int part = 0; part <= result.is_complex; part++) {
        find_truth(fields, terms, part, function == DOTC, truth);
        for (int f = 0; f < fields; f++) {
            expect_bits(element(&result, (size_t) f) + part * (result.single ? 4 : 8), truth[f],
                        result.single);
        }
    }
}

static void check_openmp(int terms)
{
    MPIX_Exact acc = {0};
    double sum, truth;
    int first = 0, n = my_share(terms, &first), threads = 0;
    x.single = true;
    x.is_complex = y.is_complex = y.single = result.single = false;
    draw_arrays(1, terms, true);
#pragma omp parallel num_threads(3) reduction(+ : acc, threads)
    {
        threads++;
#pragma omp for schedule(static, 1)
        for (int i = first; i < first + n; i++) {
            MPIX_Exact_add_dot_mixed(&acc, element(&x, (size_t) i), element(&y, (size_t) i), 1,
                                     MPI_FLOAT, MPI_DOUBLE);
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, &acc, 1, MPIX_EXACT, MPIX_SUM_EXACT, WORLD);
    MPIX_Exact_round(&acc, &sum, MPI_DOUBLE);
    find_truth(1, terms, 0, false, &truth);
    EXPECT(threads == 3);
    expect_bits(&sum, truth, false);
}

static void against_mpfr(void)
{
    /* More than one batch; long on some ranks only; and around the change of ways. */
    static const int rare_shapes[][2] = {{66001, 2}, {19, 3000}, {3001, 3}};
    const char *seed = getenv("AVXPLUS_TEST_SEED");
    state = seed ? strtoull(seed, NULL, 10) : 1;
    for (int trial = 0; trial < 150; trial++) {
        int fields = PICK(1, 8, 9, 16, 17, 43, 130), terms = PICK(1, 2, 3, 7, 48);
        describe("in trial %d", trial);
        check_function(trial % FUNCTIONS, trial < 3 ? rare_shapes[trial][0] : fields,
                       trial < 3 ? rare_shapes[trial][1] : terms);
        if (trial % 15 == 0) {
            check_openmp(100);
        }
    }
    printf("digest %016llx by %s\n", (unsigned long long) digest, MPIX_Exact_flavor());
}

/* Stands between the library and the MPI, to count what travels. */
static size_t bytes_sent;

int PMPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm)
{
    __typeof__(PMPI_Allreduce) *real = dlsym(RTLD_NEXT, "PMPI_Allreduce");
    int bytes;
    MPI_Type_size(type, &bytes);
    bytes_sent += (size_t) count * (size_t) bytes;
    return real(in, out, count, type, op, comm);
}

static size_t peak_memory(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (size_t) usage.ru_maxrss << 10;
}

/* On two ranks. Neighbouring fields differ by many decades, and a wild one spans 600. */
static void thrift(void)
{
    enum { FIELDS = 500000, OUTLINE_AND_TWO_LEVELS = 24 };
    static double terms[FIELDS], sums[FIELDS];
    for (int wild = 0; wild <= FIELDS; wild += wild ? FIELDS - 1 : 1) {
        for (int f = 0; f < FIELDS; f++) {
            terms[f] = f < wild ? (rank ? 1e300 : 1e-300) : ldexp(rank ? 0.1 : 1e5, f % 7 * 100);
            sums[f] = -1;
        }
        size_t before = peak_memory();
        bytes_sent = 0;
        MPIX_Sum_exact(terms, 1, FIELDS, 1, MPI_DOUBLE, sums, WORLD);
        EXPECT(bytes_sent >= sizeof sums && peak_memory() - before < 3 * sizeof sums);
        EXPECT(bytes_sent < (size_t) OUTLINE_AND_TWO_LEVELS * FIELDS + 600 * ((size_t) wild + 1));
        for (int f = 0; f < FIELDS; f++) {
            EXPECT(sums[f] == (f < wild ? 1e300 : ldexp(0.1 + 1e5, f % 7 * 100)));
        }
    }
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"against-mpfr", against_mpfr}, {"thrift", thrift}};
    return run_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
