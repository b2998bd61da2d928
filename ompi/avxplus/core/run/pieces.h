/* The state of a sliced call. pieces.c lays it out, handover.c tells near ranks where the pieces
 * are, compute.c makes them, and sliced.c decides when.
 *
 * A message carries one piece of each of its slices. On many nodes, a stripe's pieces together are
 * too long for shared memory, so they are made and handed over in several chunks. Elsewhere one
 * chunk has them all. */
#ifndef AVXPLUS_CORE_PIECES_H
#define AVXPLUS_CORE_PIECES_H

#include "ompi/avxplus/core/run/task.h"

/* The most messages of one send that are under way. */
enum { IN_FLIGHT = 4 };

/* For a handover's place, besides an offset in the sender's segment. */
enum { IN_INPUT, IN_OUTPUT, IN_RECEIVERS_OUTPUT, IN_RECEIVERS_RING };

/* A send in shared memory. It lies in the sender's staging. */
typedef struct {
    /* Chunks so far, times two; odd after an error. The rest is valid once it is not 0. */
    _Alignas(AVXPLUS_UNIT) avxplus_flag_t ready;
    uint32_t place, entry_bytes;
    int depth, first_slice;
    bool has_one_reader;
    /* Chunks that the receiver has read, as far as the sender needs to know. */
    _Alignas(AVXPLUS_LINE) avxplus_flag_t read;
} handover_t;

/* At the start of a rank's staging. The handovers follow it, and then the rings. */
typedef struct {
    uintptr_t in, out;
    bool out_is_shared, is_under_checker;
    uint32_t handovers[]; /* by member: the offset of its first */
} directory_t;

/* Where a value is: in a ring of the last few entries, or in its place in a whole vector. */
typedef struct {
    char *base;
    int depth; /* of the ring; 0 for a vector */
    int first_slice;
    size_t entry_bytes;
    bool is_staged; /* then an entry is one chunk, and otherwise one piece of each slice */
} store_t;

/* The way of one send's pieces, at either end. */
typedef struct {
    handover_t *handover; /* NULL if they go by message */
    long started, ended;  /* messages */
    avxplus_transfer_t transfers[IN_FLIGHT];
} way_t;

typedef struct {
    store_t store;
    long made; /* chunks */
    way_t way; /* of a receive */
    bool opened, dirties_lines;
    const directory_t *directory; /* of a receive's sender */
    /* In the Allreduce of a pair, a result can go back in the memory that its input came in. For a
     * step, that receive; for an input, the step that collects the result; else AVXPLUS_NONE. */
    int partner;
} state_t;

/* Goes through the rounds, in each of which every stage has the piece that the stage before it had
 * in the last. Both ends of all messages start them in that order, so one tag serves. */
typedef struct {
    long round;
    int index;
} cursor_t;

typedef struct {
    size_t piece_count, chunk_count; /* elements */
    long pieces;                     /* of a slice */
    long chunks, chunks_in_round;    /* of a stripe */
    avxplus_range_t window;          /* what this rank delivers */
    /* A scatter in place puts its result where input may still be unread. Either it follows the
     * copying of the first block piece by piece, or it waits in `block` until the end. */
    bool first_block_at_risk;
    char *block;
    bool input_at_risk; /* it must be copied before a result can replace it */
    bool in_is_shared, out_is_shared;
    uint32_t staging;
    state_t *values;
    way_t *sends;
    cursor_t receive_cursor, send_cursor;
    avxplus_operand_t *operands;
    char *memory, *scratch;
    char *sink; /* for the messages that a rank without memory must still receive */
} run_t;

static inline run_t *run_of(const avxplus_task_t *task) { return task->run; }

/* Where the handovers start in a rank's staging. */
static inline size_t directory_bytes(const avxplus_task_t *task)
{
    size_t members = (size_t) task->channel->members;
    return avxplus_round_up(sizeof(directory_t) + members * sizeof(uint32_t), AVXPLUS_UNIT);
}

/* pieces.c */

/* Makes task->run, and tells the node where this rank's pieces will be. False, with nothing made,
 * if the task must wait for its staging. */
bool avxplus_lay_out(avxplus_task_t *task);

/* The elements of one piece of a slice. */
avxplus_range_t avxplus_piece_of(const avxplus_task_t *task, int slice, long piece);
/* The rank goes on without data. All messages for a ring that it lacks land in one place. */
void avxplus_run_out_of_memory(avxplus_task_t *task);

/* compute.c */

/* Where a message of a value starts, whose first slice is `slice`. */
char *avxplus_locate_message(const avxplus_task_t *task, int index, int slice, long piece);
/* Makes a chunk of an input or a step. */
void avxplus_make_chunk(const avxplus_task_t *task, int index, long chunk);
/* As avxplus_dirty_lines, for a chunk of a value that was handed over. */
void avxplus_dirty_chunk(const avxplus_task_t *task, int index, long chunk);

/* handover.c */

void avxplus_write_directory(const avxplus_task_t *task);
/* Learns whether a peer hands its pieces over or sends them. False until it has said. */
bool avxplus_open_receive(avxplus_task_t *task, int index);
/* Learns where a peer's pieces are, once the first is ready. */
void avxplus_read_handover(avxplus_task_t *task, int index);
/* Tells the receivers where the pieces of an input or a step will be, before the first is made. */
void avxplus_write_handovers(avxplus_task_t *task, int index);

/* Whether steps find a value in the user's buffer, even if it is also copied for others. */
static inline bool is_read_in_place(const avxplus_task_t *task, const avxplus_plan_value_t *value)
{
    const run_t *run = task->run;
    bool is_at_risk =
        run->input_at_risk || (run->first_block_at_risk && value == task->plan->values);
    return value->origin == AVXPLUS_INPUT && !task->reducer->load && !is_at_risk;
}

#endif
