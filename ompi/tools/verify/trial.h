/* One collective call, with its inputs and the output that it must give. */
#ifndef HARNESS_TRIAL_H
#define HARNESS_TRIAL_H

#include "catalog.h"
#include "forms.h"

/* Buffers repeat a pattern of this many elements. It is prime, so that no chunk or slice that lands
 * in the wrong place looks right. */
enum { PERIOD = 131, MAX_EXTENT_BYTES = PERIOD * MAX_ELEMENT_BYTES, NO_OP = -1 };

/* Every rank can work out every rank's input, so that checking needs no communication. */
typedef struct {
    uint64_t seed;
    int op;
    const mpi_type_t *type;
    bool order_matters; /* if so, results are expected in the documented order */
} pattern_t;

typedef char period_t[MAX_EXTENT_BYTES];

/* Ranks are numbered as in MPI_COMM_WORLD on an intercommunicator, so that its groups differ. */
void pattern_input(const pattern_t *pattern, int rank, period_t input);
/* The reduction of the first `taken` out of `ranks` ranks, which start at first_rank. */
void pattern_result(const pattern_t *pattern, int first_rank, int ranks, int taken,
                    period_t result);

typedef struct {
    MPI_Comm comm;
    MPI_Win window;
    char *window_base;
    int rank, size;
    int own_base;             /* this group's first rank in the pattern */
    int peer_base, peer_size; /* the group whose inputs this rank's results come from */
    bool inter, identity;
    pattern_t pattern;
    period_t input, result; /* this rank's input, and the reduction that it receives */

    form_t form;
    int count, root;
    bool in_place;
    int phase; /* shifts the pattern, so that what an earlier call left behind looks wrong */

    /* Where the buffers are to lie, if not on the heap. Each has lent_bytes of room. */
    char *lent_send, *lent_receive;
    size_t lent_bytes;

    char *send, *receive, *expected;
    char *own_send, *own_receive;
    size_t send_count, receive_count, checked_count;
    int *counts, *displacements;
    MPI_Request request;
} trial_t;

typedef struct {
    const char *name;
    enum { REDUCES, SCANS, SCANS_EXCLUSIVELY, ACCUMULATES, REDUCES_LOCALLY, MOVES } purpose;
    bool rooted, takes_in_place, takes_inter;
    /* Sizes the buffers with trial_allocate, and fills the input and the expected output. */
    void (*prepare)(trial_t *trial);
    int (*call)(trial_t *trial);
} collective_t;

extern const collective_t reductions[], transfers[];
extern const int reduction_count, transfer_count;

enum { WINDOW_ELEMENTS = 2048 };

/* The groups of an intercommunicator must be a first and a second part of MPI_COMM_WORLD. */
void trial_open(trial_t *trial, MPI_Comm comm);
void trial_close(trial_t *trial);

/* Fills `input` and `result` from the pattern. */
void trial_work_out(trial_t *trial, const collective_t *collective);

/* Sets the counts, and fills the receive buffer and its expected image with canaries. In place, the
 * receive buffer is large enough for the input too. */
void trial_allocate(trial_t *trial, size_t send_count, size_t receive_count);

/* Copies count elements of a pattern, from its element `first` on, to element `at` of a buffer. */
void trial_tile(const trial_t *trial, char *buffer, size_t at, const period_t period, size_t first,
                size_t count);

/* NULL if the receive buffer is as expected, or else what is wrong. */
const char *trial_verify(const trial_t *trial);

/* Changes if any byte of the send buffer does. */
uint64_t trial_digest_input(const trial_t *trial);

void *checked_realloc(void *memory, size_t bytes);

#endif
