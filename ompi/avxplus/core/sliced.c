/* Follows a plan for piece after piece of a long vector, as a pipeline: in each round, every stage
 * works on the piece that the stage before it had in the last round.
 *
 * A step keeps its last few pieces in a ring. Near readers take them from there, and the ranks'
 * clocks say when a piece is ready and when it has been read. Other readers are sent messages, and
 * so are all if this rank gets no staging. Where it can, a step leaves its piece in the user's own
 * buffer. */
#include "ompi/avxplus/core/task.h"

#include <stdlib.h>

enum {
    RING_PIECES = 3,
    /* What a rank handles in a round stays in its L2 cache, unless that makes for short messages.
     */
    ROUND_BYTES = 64 << 10,
    GROUPS_ROUND_BYTES = 128 << 10,
    MESSAGE_BYTES = 60 << 10,
    LEAST_PIECE_BYTES = 1 << 10,
    /* These two must fit in the low half of a clock. */
    STAGES = 2 * AVXPLUS_MAX_DEPTH + 8,
    MOST_PIECES = 1 << 24,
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

/* Where the pieces of a step or of an inbound value are. */
typedef struct {
    char *base;
    bool is_ring; /* or else a whole vector */
    bool by_message;
    bool takes_lines;
    avxplus_transfer_t transfers[RING_PIECES];
} store_t;

typedef struct {
    size_t lane_count, piece_count; /* elements */
    long pieces, round, last_round;
    int ring_pieces, next_entry;
    avxplus_range_t window; /* what this rank delivers */
    size_t out_first;       /* the element of the vector that starts the output */
    bool out_is_shared;
    uint32_t staging;
    size_t staging_bytes;
    store_t *steps, *inbounds, *readers;
    uint64_t *clocks; /* by member: the latest seen */
    char *memory, *scratch, *loaded_input;
} run_t;

static uint64_t time_after(const avxplus_task_t *task, long piece, int stage)
{
    long biased = stage + AVXPLUS_MAX_DEPTH + 1;
    return avxplus_time(task->position, (uint32_t) ((piece + biased) * STAGES + biased));
}

static bool has_reached(const avxplus_task_t *task, int member, uint64_t time)
{
    uint64_t *seen = &((run_t *) task->run)->clocks[member];
    if ((int64_t) (*seen - time) < 0) {
        *seen = avxplus_read(&task->channel->peers[member].mailbox->clock);
    }
    return (int64_t) (*seen - time) >= 0;
}

static avxplus_range_t range_of(const avxplus_task_t *task, int lane, long piece)
{
    const run_t *run = task->run;
    size_t start = (size_t) lane * run->lane_count,
           first = start + (size_t) piece * run->piece_count;
    return avxplus_overlap(
        (avxplus_range_t){first, first + run->piece_count},
        (avxplus_range_t){0, avxplus_smaller(start + run->lane_count, task->job.count)});
}

static avxplus_range_t wanted_by(const avxplus_task_t *task, const avxplus_peer_t *peer,
                                 avxplus_range_t range)
{
    return avxplus_overlap(
        range, avxplus_window(&task->job, task->channel->topology->ranks, peer->low, peer->high));
}

static size_t piece_bytes(const avxplus_task_t *task, avxplus_form_t form)
{
    const run_t *run = task->run;
    return avxplus_round_up(run->piece_count * avxplus_size_of(task->reducer, form), AVXPLUS_UNIT);
}

static size_t ring_bytes(const avxplus_task_t *task, avxplus_form_t form)
{
    return (size_t) ((run_t *) task->run)->ring_pieces * piece_bytes(task, form);
}

/* Where `element` of a piece is. */
static char *locate(const avxplus_task_t *task, const store_t *store, avxplus_form_t form,
                    long piece, avxplus_range_t range, size_t element)
{
    size_t size = avxplus_size_of(task->reducer, form);
    if (!store->is_ring) {
        return store->base + element * size;
    }
    return store->base + (size_t) (piece % RING_PIECES) * piece_bytes(task, form)
           + (element - range.first) * size;
}

/* All ranks come to the same cut. It has no say in the result. */
static void cut_vector(const avxplus_task_t *task, run_t *run)
{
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

static avxplus_status_t find_memory(avxplus_task_t *task)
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

static avxplus_status_t begin(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    const avxplus_topology_t *topology = task->channel->topology;
    int entries = plan->step_count + plan->inbound_count;
    run_t *run = task->run =
        calloc(1, sizeof *run + (size_t) (entries + plan->reader_count) * sizeof(store_t)
                      + (size_t) topology->members * sizeof *run->clocks);
    if (!run) {
        return AVXPLUS_NO_MEMORY;
    }
    run->steps = (store_t *) (run + 1);
    run->inbounds = run->steps + plan->step_count;
    run->readers = run->inbounds + plan->inbound_count;
    run->clocks = (uint64_t *) (run->readers + plan->reader_count);
    for (int member = 0; member < topology->members; member++) {
        run->clocks[member] = avxplus_time(task->position, 0);
    }
    cut_vector(task, run);
    run->round = entries ? plan->agenda[0].stage : 0;
    run->last_round = entries ? plan->agenda[entries - 1].stage + run->pieces - 1 : -1;
    run->window = avxplus_window(&task->job, topology->ranks, topology->rank, topology->rank);
    /* A scatter in place would overwrite input that is still to be read, so it moves up later. */
    run->out_first = task->job.in == task->job.out ? 0 : run->window.first;
    return find_memory(task);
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

/* Learns how a peer will hand over its pieces. */
static avxplus_status_t open_inbound(avxplus_task_t *task, const avxplus_inbound_t *inbound,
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

/* Comes at the point of the agenda at which the peer sends. */
static avxplus_status_t expect_piece(avxplus_task_t *task, int index, long piece)
{
    const avxplus_inbound_t *inbound = &task->plan->inbounds[index];
    store_t *store = &((run_t *) task->run)->inbounds[index];
    avxplus_status_t status = piece ? AVXPLUS_DONE : open_inbound(task, inbound, store);
    if (status || !store->by_message) {
        return status;
    }
    avxplus_range_t range = range_of(task, inbound->lane, piece);
    avxplus_range_t wanted = wanted_by(task, &inbound->peer, range);
    size_t bytes = avxplus_length(wanted) * avxplus_size_of(task->reducer, inbound->form);
    return bytes ? avxplus_receive(task->channel->port, inbound->peer.rank, task->tag,
                                   locate(task, store, inbound->form, piece, range, wanted.first),
                                   bytes, &store->transfers[piece % RING_PIECES])
                 : AVXPLUS_DONE;
}

static bool is_sent_to(const avxplus_task_t *task, const avxplus_peer_t *reader)
{
    return reader->member < 0 || !((run_t *) task->run)->staging;
}

/* Whether a step's readers are done with a piece. */
static avxplus_status_t await_readers(const avxplus_task_t *task, const avxplus_step_t *step,
                                      long piece, bool near_too)
{
    run_t *run = task->run;
    avxplus_status_t status = AVXPLUS_DONE;
    for (int i = step->first_reader; !status && i < step->first_reader + step->readers; i++) {
        int member = task->plan->readers[i].member;
        avxplus_transfer_t *transfer = &run->readers[i].transfers[piece % RING_PIECES];
        if (*transfer) {
            status = avxplus_test(transfer);
        }
        if (!status && near_too && member >= 0
            && !has_reached(task, member, time_after(task, piece, step->stage + 1))) {
            status = AVXPLUS_AWAITS_MEMORY;
        }
    }
    return status;
}

static avxplus_status_t await_sources(const avxplus_task_t *task, const avxplus_step_t *step,
                                      long piece)
{
    run_t *run = task->run;
    avxplus_status_t status = AVXPLUS_DONE;
    for (int i = 0; !status && i < step->taken; i++) {
        avxplus_source_t source = task->plan->sources[step->first_source + i];
        if (source.from != AVXPLUS_INBOUND) {
            continue;
        }
        const avxplus_inbound_t *inbound = &task->plan->inbounds[source.index];
        store_t *store = &run->inbounds[source.index];
        if (store->by_message) {
            status = avxplus_test(&store->transfers[piece % RING_PIECES]);
        } else if (!has_reached(task, inbound->peer.member,
                                time_after(task, piece, inbound->stage))) {
            status = AVXPLUS_AWAITS_MEMORY;
        }
    }
    return status;
}

static avxplus_operand_t operand_for(const avxplus_task_t *task, avxplus_source_t source,
                                     long piece, avxplus_range_t range)
{
    const run_t *run = task->run;
    const avxplus_reducer_t *reducer = task->reducer;
    if (source.from == AVXPLUS_INPUT && reducer->load) {
        avxplus_load(reducer, task->job.in, range.first, avxplus_length(range), run->loaded_input);
        return (avxplus_operand_t){run->loaded_input, AVXPLUS_RAW};
    }
    if (source.from == AVXPLUS_INPUT) {
        return (avxplus_operand_t){task->job.in + range.first * reducer->size, AVXPLUS_RAW};
    }
    bool own = source.from == AVXPLUS_OWN_STEP;
    avxplus_form_t form =
        own ? task->plan->steps[source.index].form : task->plan->inbounds[source.index].form;
    const store_t *store = &(own ? run->steps : run->inbounds)[source.index];
    return (avxplus_operand_t){locate(task, store, form, piece, range, range.first), form};
}

/* The part of a piece that some reader wants. */
static avxplus_range_t wanted_by_readers(const avxplus_task_t *task, const avxplus_step_t *step,
                                         avxplus_range_t range)
{
    avxplus_range_t hull = {range.end, range.first};
    if (step->form != AVXPLUS_FINAL || !avxplus_scatters(task->job.kind)) {
        return step->readers || !step->delivers ? range : (avxplus_range_t){0, 0};
    }
    for (int i = step->first_reader; i < step->first_reader + step->readers; i++) {
        avxplus_range_t wanted = wanted_by(task, &task->plan->readers[i], range);
        if (avxplus_length(wanted)) {
            hull = (avxplus_range_t){avxplus_smaller(hull.first, wanted.first),
                                     avxplus_larger(hull.end, wanted.end)};
        }
    }
    return avxplus_overlap(hull, range);
}

/* A result that this rank keeps is made in its output and copied from there: memcpy replaces whole
 * cache lines without first fetching them from the readers, as a kernel's stores must. */
static void compute(const avxplus_task_t *task, int index, long piece, avxplus_range_t range)
{
    const run_t *run = task->run;
    const avxplus_reducer_t *reducer = task->reducer;
    const avxplus_step_t *step = &task->plan->steps[index];
    size_t count = avxplus_length(range), size = avxplus_size_of(reducer, step->form);
    char *own = locate(task, &run->steps[index], step->form, piece, range, range.first);
    if (step->form == AVXPLUS_RAW) {
        if (run->steps[index].is_ring) {
            avxplus_load(reducer, task->job.in, range.first, count, own);
        }
        return;
    }
    avxplus_operand_t operands[AVXPLUS_GROUP_SIZE];
    int i = 0;
    do {
        operands[i] = operand_for(task, task->plan->sources[step->first_source + i], piece, range);
    } while (++i < step->taken);

    avxplus_range_t kept =
        step->delivers ? avxplus_overlap(range, run->window) : (avxplus_range_t){0};
    const char *result = operands[0].data;
    if (!avxplus_only_copies(step, reducer)) {
        char *to = avxplus_length(kept) == count && !reducer->load
                       ? task->job.out + (range.first - run->out_first) * size
                       : own;
        avxplus_combine(reducer, &(avxplus_sum_t){operands, step->taken, step->values, step->form},
                        to, count, run->scratch);
        result = to;
    }
    avxplus_range_t passed = wanted_by_readers(task, step, range);
    if (avxplus_length(passed) && result != own) {
        size_t skipped = (passed.first - range.first) * size;
        avxplus_copy(own + skipped, result + skipped,
                     avxplus_length(passed) * size - reducer->padding);
    }
    if (avxplus_length(kept) && (run->steps[index].is_ring || !avxplus_length(passed))) {
        avxplus_store(reducer, result + (kept.first - range.first) * size, task->job.out,
                      kept.first - run->out_first, avxplus_length(kept));
    }
}

static void take_sources_lines(const avxplus_task_t *task, const avxplus_step_t *step, long piece,
                               avxplus_range_t range)
{
    for (int i = 0; i < step->taken; i++) {
        avxplus_source_t source = task->plan->sources[step->first_source + i];
        if (source.from == AVXPLUS_INBOUND
            && ((run_t *) task->run)->inbounds[source.index].takes_lines) {
            avxplus_operand_t read = operand_for(task, source, piece, range);
            avxplus_take_lines(read.data,
                               avxplus_length(range) * avxplus_size_of(task->reducer, read.form));
        }
    }
}

static avxplus_status_t take_step(const avxplus_task_t *task, int index, long piece)
{
    run_t *run = task->run;
    const avxplus_step_t *step = &task->plan->steps[index];
    avxplus_range_t range = range_of(task, step->lane, piece);
    avxplus_status_t status = await_sources(task, step, piece);
    if (!status && piece >= RING_PIECES) {
        status = await_readers(task, step, piece - RING_PIECES,
                               run->staging && run->steps[index].is_ring);
    }
    if (status || !avxplus_length(range)) {
        return status;
    }
    compute(task, index, piece, range);
    take_sources_lines(task, step, piece, range);
    for (int i = step->first_reader; !status && i < step->first_reader + step->readers; i++) {
        const avxplus_peer_t *reader = &task->plan->readers[i];
        avxplus_range_t wanted = wanted_by(task, reader, range);
        if (is_sent_to(task, reader) && avxplus_length(wanted)) {
            status = avxplus_send(
                task->channel->port, reader->rank, task->tag,
                locate(task, &run->steps[index], step->form, piece, range, wanted.first),
                avxplus_length(wanted) * avxplus_size_of(task->reducer, step->form),
                &run->readers[i].transfers[piece % RING_PIECES]);
        }
    }
    return status;
}

static avxplus_status_t proceed(avxplus_task_t *task)
{
    const avxplus_plan_t *plan = task->plan;
    run_t *run = task->run;
    avxplus_status_t status = AVXPLUS_DONE;
    for (; run->round <= run->last_round; run->round++, run->next_entry = 0) {
        for (; run->next_entry < plan->step_count + plan->inbound_count; run->next_entry++) {
            const avxplus_entry_t *entry = &plan->agenda[run->next_entry];
            long piece = run->round - entry->stage;
            if (piece < 0 || piece >= run->pieces) {
                continue;
            }
            status = entry->action == AVXPLUS_EXPECT ? expect_piece(task, entry->index, piece)
                                                     : take_step(task, entry->index, piece);
            if (status) {
                return status;
            }
            if (entry->ends_stage && task->shared) {
                avxplus_announce(&task->channel->own->clock, time_after(task, piece, entry->stage));
            }
        }
    }
    /* No reader may still need the staging, the mailbox's word for it, or the user's buffers. */
    for (int i = 0; !status && i < plan->step_count * run->ring_pieces; i++) {
        status = await_readers(task, &plan->steps[i / run->ring_pieces],
                               run->pieces - 1 - i % run->ring_pieces, true);
    }
    return status;
}

static void move_block_up(const avxplus_task_t *task)
{
    const run_t *run = task->run;
    const avxplus_reducer_t *reducer = task->reducer;
    size_t count = avxplus_length(run->window),
           most = avxplus_block_count(reducer, run->piece_count);
    if (!reducer->store) {
        memmove(task->job.out, task->job.out + run->window.first * reducer->size,
                count * reducer->size);
    }
    for (size_t first = 0; reducer->store && first < count; first += most) {
        size_t part = avxplus_smaller(most, count - first);
        avxplus_load(reducer, task->job.out, run->window.first + first, part, run->scratch);
        avxplus_store(reducer, run->scratch, task->job.out, first, part);
    }
}

static void end(avxplus_task_t *task)
{
    run_t *run = task->run;
    if (run->out_first != run->window.first) {
        move_block_up(task);
    }
    if (run->staging) {
        avxplus_return_staging(task->channel, run->staging, run->staging_bytes);
    }
    for (int i = 0; i < task->plan->inbound_count; i++) {
        if (run->inbounds[i].by_message && run->inbounds[i].is_ring) {
            free(run->inbounds[i].base);
        }
    }
    free(run->memory);
    free(run);
    task->run = NULL;
}

avxplus_status_t avxplus_sliced(avxplus_task_t *task)
{
    avxplus_status_t status = task->run ? AVXPLUS_DONE : begin(task);
    status = status ? status : proceed(task);
    /* After a failure, peers and transfers may still be using the memory, which then has to stay.
     */
    if (!status) {
        end(task);
    }
    return status;
}
