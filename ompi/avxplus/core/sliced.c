/* Follows a plan for piece after piece of a long vector, as a pipeline: in each round, every stage
 * works on the piece that the stage before it had in the last round.
 *
 * A step keeps its last few pieces in a ring. Near readers take them from there, and the ranks'
 * clocks say when a piece is ready and when it has been read. Other readers are sent messages, and
 * so are all if this rank gets no staging. Where it can, a step leaves its piece in the user's own
 * buffer. */
#include "ompi/avxplus/core/pieces.h"

#include <stdlib.h>

/* Times MOST_PIECES, this fits in the low half of a clock. */
enum { STAGES = 2 * AVXPLUS_MAX_DEPTH + 8 };

static uint64_t time_after(const avxplus_task_t *task, long piece, int stage)
{
    long biased = stage + AVXPLUS_MAX_DEPTH + 1;
    return avxplus_time(task->position, (uint32_t) ((piece + biased) * STAGES + biased));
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
    avxplus_cut_vector(task);
    run->round = entries ? plan->agenda[0].stage : 0;
    run->last_round = entries ? plan->agenda[entries - 1].stage + run->pieces - 1 : -1;
    run->window = avxplus_window(&task->job, topology->ranks, topology->rank, topology->rank);
    /* A scatter in place would overwrite input that is still to be read, so it moves up later. */
    run->out_first = task->job.in == task->job.out ? 0 : run->window.first;
    return avxplus_place_pieces(task);
}

/* Comes at the point of the agenda at which the peer sends. */
static avxplus_status_t expect_piece(avxplus_task_t *task, int index, long piece)
{
    const avxplus_inbound_t *inbound = &task->plan->inbounds[index];
    store_t *store = &((run_t *) task->run)->inbounds[index];
    avxplus_status_t status = piece ? AVXPLUS_DONE : avxplus_open_inbound(task, inbound, store);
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
