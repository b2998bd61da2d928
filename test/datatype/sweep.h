/* Checks one way of reducing, over every length, alignment and kind of value, against the
 * reference. The cases are numbered, and the seed fixes them all. */
#ifndef DATATYPE_SWEEP_H
#define DATATYPE_SWEEP_H

#include "ompi/tools/verify/format.h"

typedef struct subject {
    int op;
    const format_t *format;
    int divisor; /* OP_AVG: the result is that of divisor - 1 copies of a, and b */
    /* If two_buffers is set, out is b. */
    void (*run)(const struct subject *subject, bool two_buffers, const void *a, const void *b,
                void *out, int count);
    const void *context;
    char selector[128]; /* options that pick this subject again */
} subject_t;

typedef struct {
    const char *command; /* what repeats a case, before the options */
    const char *flavor, *op, *type;
    uint64_t seed;
    long only_case; /* -1 for all */
    bool quick;     /* a sample of the lengths and alignments, for slow emulators */
    bool long_buffers;
    bool faulty_f16c;
    bool no_fp_modes; /* an emulator may lack traps */
    bool digests;
    long cases_run;
    uint64_t digest; /* of all results but long doubles, whose format differs between machines */
} sweep_options_t;

sweep_options_t sweep_parse_options(int argc, char **argv);

/* Prints the first failure and a command that repeats it; so does a crash. */
bool sweep(const subject_t *subject, sweep_options_t *options);

/* Memory between two inaccessible pages. */
enum { ARENA_BYTES = (4 << 20) + (1 << 16) };
char *guarded_arena(void);

#endif
