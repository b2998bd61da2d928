#include "campaign.h"

#include <stdio.h>
#include <stdlib.h>

#include "values.h"

enum { FAILURES_SHOWN = 3, SURELY_LONG_BYTES = 64 << 10, MAX_OFFSET_BYTES = 4096 };

typedef struct {
    const campaign_t *campaign;
    const collective_t *collective;
    trial_t trial;
    route_t route;
    follower_t follower;
    bool all_shared, none_shared; /* of every rank's buffers in this trial */
    rng_t sampler;                /* in step on all ranks */
    bool result_known;
    tally_t tally;
} state_t;

/* The topmost layer that took part. */
static avxplus_path_t top_path(const sighting_t *seen)
{
    avxplus_path_t path = AVXPLUS_PATH_MPIX;
    while (path < AVXPLUS_PATH_HOST && !seen->calls[path]) {
        path++;
    }
    return path;
}

demand_t campaign_demand(const trial_t *t, const collective_t *collective)
{
    const format_t *format = t->pattern.type->format;
    bool is_one_way = collective->rooted || collective->purpose != REDUCES;
    return (demand_t){.mpix = t->pattern.op >= OP_AVG,
                      .blocking = t->form == BLOCKING,
                      .any_order = is_integer(format),
                      .early_calls = is_one_way && t->form == PERSISTENT};
}

static bool has_padding(const format_t *format)
{
    return format->family == PAIR && format->first->extent != format->second->extent;
}

/* Padding is packed away, a scan or a scatter in place overwrites what its peers would read, and
 * nobody need read a scan's last rank or a root. Across nodes, some ranks only read, unless all do
 * the same work. */
static bool must_be_direct(const state_t *s)
{
    const trial_t *t = &s->trial;
    const format_t *format = t->pattern.type->format;
    bool scans = s->collective->purpose != REDUCES;
    bool all_are_read =
        s->route.nodes == 1 || (!scans && s->route.nodes * s->route.node_ranks == t->size);
    bool is_one_way_pair = t->size == 2 && (scans || s->collective->rooted);
    size_t longest_whole = is_one_way_pair ? 256 << 10 : SURELY_LONG_BYTES;
    return s->all_shared && all_are_read && span_of(format, t->send_count) > longest_whole
           && s->route.node_ranks > 1 && !has_padding(format)
           && !(t->in_place && strstr(s->collective->name, "scatter"))
           && !(scans && (t->in_place || t->rank == t->size - 1))
           && !(s->collective->rooted && t->rank == t->root);
}

static const char *check_directness(const state_t *s, const sighting_t *seen)
{
    if (s->none_shared && seen->direct) {
        return "peers read ordinary memory in place";
    }
    return must_be_direct(s) && seen->direct < seen->calls[AVXPLUS_PATH_FUSED]
               ? "shared buffers were staged"
               : NULL;
}

static const char *check_path(const state_t *s, const sighting_t *seen)
{
    const trial_t *t = &s->trial;
    if (!s->campaign->check_paths || t->count == 0 || t->pattern.op == NO_OP) {
        return NULL;
    }
    if (t->pattern.op < OP_AVG && !probe_flavor(t->pattern.op, t->pattern.type)) {
        return "the dispatch table does not lead to our kernel";
    }
    if (s->collective->purpose >= ACCUMULATES) {
        return t->pattern.op >= OP_AVG && !seen->calls[AVXPLUS_PATH_MPIX]
                   ? "coll/mpix did not serve it"
                   : NULL;
    }
    const char *problem = route_verify(&s->route, campaign_demand(t, s->collective), seen);
    return problem ? problem : check_directness(s, seen);
}

static void describe(const state_t *s, const char *outcome)
{
    const trial_t *t = &s->trial;
    printf("rank %d: --collective %s --form %s --op %s%s --type %s --count %d --root %d --in-place "
           "%d --seed %llu: %s\n",
           t->own_base + t->rank, s->collective->name, form_names[t->form],
           t->pattern.op >= OP_AVG ? "MPIX_" : "",
           t->pattern.op == NO_OP ? "none" : op_names[t->pattern.op], t->pattern.type->name,
           t->count, t->root, t->in_place, (unsigned long long) t->pattern.seed, outcome);
    fflush(stdout);
}

/* Once a call has returned, no peer may still read its input. */
static void spoil_input(trial_t *t)
{
    memset(t->send, 0x77, span_of(t->pattern.type->format, t->send_count));
}

/* A persistent request runs twice, on different data. */
static const char *attempt(state_t *s, way_t way, bool spoils)
{
    trial_t *t = &s->trial;
    const char *problem = NULL;
    for (int round = 0; round < (t->form == PERSISTENT ? 2 : 1); round++) {
        t->phase = (t->phase + 17) % PERIOD;
        s->collective->prepare(t);
        uint64_t digest = spoils ? 0 : trial_digest_input(t);
        int error = round == 0 ? s->collective->call(t) : MPI_SUCCESS;
        if (error == MPI_SUCCESS && t->form == PERSISTENT) {
            error = round ? MPI_Startall(1, &t->request) : MPI_Start(&t->request);
        }
        if (error == MPI_SUCCESS && t->request != MPI_REQUEST_NULL) {
            error = complete_requests(1, &t->request, way);
        }
        if (spoils) {
            spoil_input(t);
        }
        problem = problem                                      ? problem
                  : error                                      ? "the call returned an error"
                  : !spoils && trial_digest_input(t) != digest ? "the input was changed"
                                                               : trial_verify(t);
    }
    if (t->request != MPI_REQUEST_NULL) {
        MPI_Request_free(&t->request);
    }
    return problem;
}

/* In one trial of three every buffer is shared. In the others each is or is not, by its own toss.
 */
static void place_buffers(state_t *s, uint64_t draw)
{
    trial_t *t = &s->trial;
    char *shared = s->campaign->shared;
    size_t half = s->campaign->shared_bytes / 2, extent = t->pattern.type->format->extent;
    rng_t own = {draw + (uint64_t) (t->own_base + t->rank)};
    s->none_shared = !shared;
    s->all_shared = shared && (draw >> 40) % 3 == 0;
    t->lent_bytes = shared ? half - MAX_OFFSET_BYTES : 0;
    for (size_t i = 0; shared && i < 2; i++) {
        size_t offset = next_random(&own) % (MAX_OFFSET_BYTES / extent) * extent;
        *(i ? &t->lent_receive : &t->lent_send) =
            s->all_shared || next_random(&own) % 2 ? shared + i * half + offset : NULL;
    }
}

static void run_trial(state_t *s)
{
    uint64_t draw = next_random(&s->sampler);
    if (s->campaign->one_in > 1 && draw % (uint64_t) s->campaign->one_in) {
        return;
    }
    if (!s->result_known) {
        trial_work_out(&s->trial, s->collective);
        s->result_known = true;
    }
    place_buffers(s, draw);
    probe_take_paths();
    probe_take(&s->follower);
    const char *problem = attempt(s, (way_t) ((draw >> 32) % WAY_COUNT), draw >> 63);
    sighting_t seen = probe_take(&s->follower);
    if (s->collective->purpose == REDUCES_LOCALLY) {
        seen.calls[AVXPLUS_PATH_MPIX] = probe_take_paths() >> AVXPLUS_PATH_MPIX & 1;
    }
    problem = problem ? problem : check_path(s, &seen);
    s->tally.calls++;
    s->tally.by_path[top_path(&seen)]++;
    if (problem && s->tally.failures++ < FAILURES_SHOWN) {
        char text[300];
        snprintf(text, sizeof text, "FAILED: %s", problem);
        describe(s, text);
    } else if (s->campaign->trace && s->trial.own_base + s->trial.rank == 0) {
        describe(s, avxplus_path_name(top_path(&seen)));
    }
}

static bool number_accepted(const char *filter, int number)
{
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    return filter_accepts(filter, text);
}

static void sweep_arguments(state_t *s)
{
    static const int forms_of[] = {
        [REDUCES] = 3,     [SCANS] = 3,           [SCANS_EXCLUSIVELY] = 3,
        [ACCUMULATES] = 2, [REDUCES_LOCALLY] = 1, [MOVES] = 1};
    trial_t *t = &s->trial;
    const collective_t *collective = s->collective;
    int roots = collective->rooted ? t->size + (t->inter ? t->peer_size : 0) : 1;
    int placements = collective->takes_in_place && !t->inter ? 2 : 1;
    for (const char *count = s->campaign->counts; *count;
         count += strcspn(count, ","), count += *count == ',') {
        t->count = (int) strtol(count, NULL, 10);
        if (collective->purpose == ACCUMULATES && t->count > WINDOW_ELEMENTS) {
            continue;
        }
        for (int i = 0; i < forms_of[collective->purpose] * placements * roots; i++) {
            t->root = i % roots;
            t->in_place = i / roots % placements;
            t->form = (form_t) (i / roots / placements);
            if (filter_accepts(s->campaign->forms, form_names[t->form])
                && number_accepted(s->campaign->in_place, t->in_place)
                && (!collective->rooted || number_accepted(s->campaign->roots, t->root))) {
                run_trial(s);
            }
        }
    }
}

static bool applies(const state_t *s, int op, const mpi_type_t *type)
{
    const collective_t *collective = s->collective;
    const format_t *format = type->format;
    if (op == NO_OP || collective->purpose == MOVES) {
        return op == NO_OP && collective->purpose == MOVES
               && filter_accepts(s->campaign->ops, "none");
    }
    if (!is_standard_pair(op, type) || !filter_accepts(s->campaign->ops, op_names[op])) {
        return false;
    }
    if (op >= OP_AVG) {
        /* MPI allows only predefined ops in RMA, and an average has no identity. */
        return probe_has_coll("mpix") && collective->purpose != ACCUMULATES
               && !(op == OP_AVG && s->campaign->identity
                    && collective->purpose == SCANS_EXCLUSIVELY);
    }
    /* The host's RMA does not support pairs with padding. */
    return probe_host_accepts(op, type)
           && !(has_padding(format) && collective->purpose == ACCUMULATES);
}

static void sweep_collective(state_t *s, const collective_t *collective)
{
    trial_t *t = &s->trial;
    if (!filter_accepts(s->campaign->collectives, collective->name)
        || (t->inter && !collective->takes_inter)) {
        return;
    }
    if (collective->purpose == ACCUMULATES) {
        MPI_Win_allocate((MPI_Aint) WINDOW_ELEMENTS * MAX_ELEMENT_BYTES, 1, MPI_INFO_NULL, t->comm,
                         &t->window_base, &t->window);
        MPI_Win_lock_all(0, t->window);
    }
    int type_count;
    const mpi_type_t *types = mpi_types(&type_count);
    s->collective = collective;
    for (int op = NO_OP; op < OP_COUNT; op++) {
        for (const mpi_type_t *type = types; type < types + type_count; type++) {
            if (filter_accepts(s->campaign->types, type->name) && applies(s, op, type)) {
                t->pattern =
                    (pattern_t){s->campaign->seed, op, type,
                                s->campaign->order_matters && collective->purpose != ACCUMULATES};
                s->result_known = false;
                sweep_arguments(s);
            }
        }
    }
    if (collective->purpose == ACCUMULATES) {
        MPI_Win_unlock_all(t->window);
        MPI_Win_free(&t->window);
    }
}

tally_t campaign_run(const campaign_t *campaign, MPI_Comm comm)
{
    state_t s = {.campaign = campaign, .sampler = {campaign->seed}};
    trial_open(&s.trial, comm);
    s.trial.identity = campaign->identity;
    if (campaign->check_paths) {
        s.route = route_of(comm, campaign->fused, campaign->ordered);
        s.route.algorithm = campaign->algorithm;
    }
    /* Until an Allreduce, the calls that need not wait for all ranks do without shared memory. */
    MPI_Allreduce(&(int){0}, &(int){0}, 1, MPI_INT, MPI_SUM, comm);
    probe_follow(&s.follower, comm);
    for (int i = 0; i < reduction_count + transfer_count; i++) {
        sweep_collective(&s,
                         i < reduction_count ? &reductions[i] : &transfers[i - reduction_count]);
    }
    probe_unfollow(&s.follower);
    trial_close(&s.trial);
    return s.tally;
}

long campaign_conclude(tally_t tally)
{
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long *each = checked_realloc(NULL, (size_t) size * sizeof *each), failures = 0;
    MPI_Allgather(&tally.failures, 1, MPI_LONG, each, 1, MPI_LONG, MPI_COMM_WORLD);
    for (int i = 0; i < size; i++) {
        failures += each[i];
    }
    free(each);
    if (rank == 0) {
        printf("%ld calls on %d ranks (", tally.calls, size);
        for (avxplus_path_t path = AVXPLUS_PATH_MPIX; path < AVXPLUS_PATH_COUNT; path++) {
            printf("%s %ld%s", avxplus_path_name(path), tally.by_path[path],
                   path == AVXPLUS_PATH_HOST ? "" : ", ");
        }
        printf("), %ld wrong\n", failures);
    }
    return failures;
}
