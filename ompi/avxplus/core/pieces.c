/* How long the pieces of a sliced call are, and where they lie. */
#include "ompi/avxplus/core/pieces.h"

#include <stdlib.h>

enum {
    /* What a rank handles in a round stays in its L2 cache, unless that makes for short messages.
     */
    ROUND_BYTES = 64 << 10,
    GROUPS_ROUND_BYTES = 128 << 10,
    MESSAGE_BYTES = 60 << 10,
    LEAST_PIECE_BYTES = 1 << 10,
    /* For a directory's places, besides an offset in the segment. */
    IN_INPUT = 1,
    IN_OUTPUT = 2
};

/* At the start of a rank's staging. */
typedef struct {
    uintptr_t in, out;
    bool out_is_shared;
    /* By way and lane. */
    uint32_t places[2][AVXPLUS_MAX_LANES];
    bool has_one_reader[2][AVXPLUS_MAX_LANES];
} directory_t;

static size_t ring_bytes(const avxplus_task_t *task, avxplus_form_t form)
{
    return (size_t) ((run_t *) task->run)->ring_pieces * piece_bytes(task, form);
}

/* All ranks come to the same cut. It has no say in the result. */
void avxplus_cut_vector(const avxplus_task_t *task)
{
    run_t *run = task->run;
    const avxplus_reducer_t *reducer = task->reducer;
    const avxplus_topology_t *topology = task->channel->topology;
    size_t lanes = (size_t) task->choice.lanes, size = reducer->size;
    bool flat = avxplus_is_flat(topology, false);
    size_t usual = topology->nodes != 1 ? MESSAGE_BYTES
                   : lanes <= 2         ? ROUND_BYTES / 2
                                        : GROUPS_ROUND_BYTES / lanes;
    size_t affordable = (size_t) task->header.room * AVXPLUS_ROOM_UNIT / RING_PIECES / lanes
                        / (flat ? size : size + reducer->partial_size);
    size_t line = size <= AVXPLUS_LINE && AVXPLUS_LINE % size == 0 ? AVXPLUS_LINE / size : 1;
    /* Tiny pieces would be slower than the messages that a rank without staging sends. */
    size_t most = avxplus_smaller(usual / size,
                                  affordable * size < LEAST_PIECE_BYTES ? SIZE_MAX : affordable);

    run->lane_count = avxplus_round_up((task->job.count + lanes - 1) / lanes,
                                       avxplus_scatters(task->job.kind) ? 1 : line);
    most = avxplus_larger(most / line * line, run->lane_count / MOST_PIECES + 1);
    run->pieces = (long) ((run->lane_count + most - 1) / most);
    run->piece_count =
        avxplus_round_up((run->lane_count + (size_t) run->pieces - 1) / (size_t) run->pieces, line);
    run->ring_pieces = (int) avxplus_smaller(RING_PIECES, (size_t) run->pieces);
}

/* The user's buffer that can hold a step's pieces in place of a ring, if any. A scan in place
 * overwrites its input without waiting for those who read it. */
static int user_buffer_for(const avxplus_task_t *task, const avxplus_step_t *step)
{
    const avxplus_job_t *job = &task->job;
    if (task->reducer->store) {
        return 0;
    }
    if (step->form == AVXPLUS_RAW) {
        return avxplus_scans(job->kind) && job->in == job->out ? 0 : IN_INPUT;
    }
    return step->delivers && !avxplus_scatters(job->kind) ? IN_OUTPUT : 0;
}

/* Decides where each step keeps its pieces, and returns the private memory that this takes. With
 * `memory`, it also hands that and the staging out. */
static size_t place_steps(avxplus_task_t *task, const bool reachable[3], char *memory)
{
    run_t *run = task->run;
    const avxplus_plan_t *plan = task->plan;
    char *segment = memory && run->staging ? task->channel->heap->base : NULL;
    directory_t *directory = segment ? (directory_t *) (segment + run->staging) : NULL;
    size_t used = 0, staged = avxplus_round_up(sizeof *directory, AVXPLUS_UNIT);
    for (int i = 0; i < plan->step_count; i++) {
        const avxplus_step_t *step = &plan->steps[i];
        bool near = step->near_readers && run->staging;
        uint32_t place = (uint32_t) user_buffer_for(task, step);
        store_t *store = &run->steps[i];
        store->is_ring = !place || (near && !reachable[place]);
        if (!store->is_ring) {
            store->base = place == IN_INPUT ? (char *) task->job.in : task->job.out;
            task->direct = task->direct || (near && memory);
        } else if (near) {
            place = run->staging + (uint32_t) staged;
            store->base = segment ? segment + place : NULL;
            staged += ring_bytes(task, step->form);
        } else {
            store->base = memory ? memory + used : NULL;
            used += ring_bytes(task, step->form);
        }
        if (near && directory) {
            directory->places[step->way][step->lane] = place;
            directory->has_one_reader[step->way][step->lane] =
                step->readers == 1 && !step->is_source;
        }
    }
    if (directory) {
        directory->in = (uintptr_t) task->job.in;
        directory->out = (uintptr_t) task->job.out;
        directory->out_is_shared = run->out_is_shared = reachable[IN_OUTPUT];
    }
    run->staging_bytes = run->staging ? staged : 0;
    return used;
}

avxplus_status_t avxplus_place_pieces(avxplus_task_t *task)
{
    run_t *run = task->run;
    avxplus_channel_t *channel = task->channel;
    const avxplus_reducer_t *reducer = task->reducer;
    size_t bytes = task->job.count * reducer->size;
    bool may_reach = task->plan->posts && !reducer->store;
    bool reachable[3] = {[IN_INPUT] =
                             may_reach && avxplus_is_shared(channel->port, task->job.in, bytes),
                         [IN_OUTPUT] = may_reach && task->job.kind == AVXPLUS_ALLREDUCE
                                       && avxplus_is_shared(channel->port, task->job.out, bytes)};
    if (task->plan->posts) {
        run->staging = 1;
        place_steps(task, reachable, NULL);
        run->staging = avxplus_borrow_staging(channel, run->staging_bytes);
    }
    size_t rings = place_steps(task, reachable, NULL);
    size_t scratch = avxplus_scratch_bytes(reducer, task->plan->widest, run->piece_count);
    size_t total = rings + scratch + (reducer->load ? piece_bytes(task, AVXPLUS_RAW) : 0);
    run->memory = malloc(total + AVXPLUS_LINE);
    if (!run->memory) {
        return AVXPLUS_NO_MEMORY;
    }
    run->scratch = (char *) avxplus_align_line(run->memory) + rings;
    run->loaded_input = run->scratch + scratch;
    place_steps(task, reachable, avxplus_align_line(run->memory));
    if (task->shared) {
        channel->own->staging = run->staging;
        avxplus_announce(&channel->own->clock, avxplus_time(task->position, 1));
    }
    return AVXPLUS_DONE;
}

/* In the Allreduce of a pair, a result goes straight into the peer's shared output, or else back in
 * the ring that the peer's input came in. Each rank then writes the lines that it has just read. */
static void write_back(const avxplus_task_t *task, const avxplus_inbound_t *inbound,
                       const directory_t *directory, store_t *theirs)
{
    const run_t *run = task->run;
    const avxplus_step_t *step = task->plan->steps;
    while (step->lane != inbound->lane || !step->readers) {
        step++;
    }
    store_t *own = &run->steps[step - task->plan->steps];
    bool is_owner = inbound->form == AVXPLUS_RAW;
    if (run->out_is_shared && directory->out_is_shared && is_owner) {
        own->base = (char *) avxplus_reach(task->channel->port, inbound->peer.rank, directory->out);
        theirs->takes_lines = directory->in != directory->out;
    } else if (run->out_is_shared && directory->out_is_shared) {
        *theirs = (store_t){.base = task->job.out};
    } else if (own->is_ring && theirs->is_ring) {
        own->base = theirs->base = is_owner ? theirs->base : own->base;
        theirs->takes_lines = false;
    }
}

avxplus_status_t avxplus_open_inbound(avxplus_task_t *task, const avxplus_inbound_t *inbound,
                                      store_t *store)
{
    const avxplus_peer_t *peer = &inbound->peer;
    if (peer->member >= 0 && !has_reached(task, peer->member, avxplus_time(task->position, 1))) {
        return AVXPLUS_AWAITS_MEMORY;
    }
    const avxplus_address_t *address =
        peer->member < 0 ? NULL : &task->channel->peers[peer->member];
    if (address && address->mailbox->staging) {
        const directory_t *directory = (void *) (address->segment + address->mailbox->staging);
        uint32_t place = directory->places[inbound->way][inbound->lane];
        store->is_ring = place > IN_OUTPUT;
        store->base = store->is_ring ? address->segment + place
                                     : (char *) avxplus_reach(task->channel->port, peer->rank,
                                                              place == IN_INPUT ? directory->in
                                                                                : directory->out);
        store->takes_lines = directory->has_one_reader[inbound->way][inbound->lane]
                             && (store->is_ring || !avxplus_scans(task->job.kind));
        if (((run_t *) task->run)->staging && task->channel->topology->ranks == 2
            && task->job.kind == AVXPLUS_ALLREDUCE) {
            write_back(task, inbound, directory, store);
        }
        return AVXPLUS_DONE;
    }
    store->by_message = true;
    store->is_ring =
        inbound->form != AVXPLUS_FINAL || task->reducer->store || avxplus_scatters(task->job.kind);
    store->base = store->is_ring ? aligned_alloc(AVXPLUS_UNIT, ring_bytes(task, inbound->form))
                                 : task->job.out;
    return store->base ? AVXPLUS_DONE : AVXPLUS_NO_MEMORY;
}
