/* A seeded program, which every rank follows. */
#ifndef SIM_SCRIPT_H
#define SIM_SCRIPT_H

#include "operations.h"

enum { MOST_CALLS = 48, ROUNDS = 2, NOBODY = -1 };

typedef struct {
    uint64_t seed;
    avxplus_kind_t kind;
    avxplus_form_t form;
    const operation_t *operation;
    int root;
    size_t count, *starts;
    bool in_place, deterministic;
    int refuser;    /* a rank that has an error of its own */
    int miscounter; /* one that gives `wrong_count` */
    size_t wrong_count;
    /* By round, element and rank; only the last rank's unless it scans. */
    uint64_t *expected;
} call_t;

/* Calls on one new communicator. All but the blocking ones are in flight together, and the
 * persistent ones run for several rounds. */
typedef struct {
    int size, *world_ranks;
    bool knows_nodes, is_flat;
    int call_count;
    call_t calls[MOST_CALLS];
} batch_t;

typedef struct {
    int batch_count;
    batch_t *batches;
} script_t;

/* Fills `world` with ranks and their places, and writes their program. Unless `members` is 0, each
 * node has at least so many. */
script_t write_script(uint64_t seed, int least_ranks, int most_ranks, int members);

/* Sets all that must not change a result: memory, the messages' protocol and who runs when. */
void set_conditions(uint64_t seed, bool hard);

uint64_t input_of(const call_t *call, int round, int rank, size_t element);
uint64_t expected_of(const call_t *call, int size, int round, int rank, size_t element);

#endif
