#include "campaign.h"

#include <stdio.h>
#include <stdlib.h>

#include "trial.h"
#include "values.h"

enum { FAILURES_SHOWN = 3, WAYS_TO_COMPLETE = 6 };

static const char *const form_names[FORM_COUNT] = {"blocking", "nonblocking", "persistent"};

typedef struct {
    const campaign_t *campaign;
    const collective_t *collective;
    trial_t trial;
    rng_t sampler; /* in step on all ranks */
    bool result_known;
    tally_t tally;
} state_t;

static int complete(MPI_Request *request, int way)
{
    int done = 0, error = MPI_SUCCESS, index, count;
    while (!done && error == MPI_SUCCESS) {
        switch (way) {
        case 0:
            return MPI_Waitany(1, request, &index, MPI_STATUS_IGNORE);
        case 1:
            return MPI_Waitsome(1, request, &count, &index, MPI_STATUSES_IGNORE);
        case 2:
            return MPI_Waitall(1, request, MPI_STATUSES_IGNORE);
        case 3:
            error = MPI_Test(request, &done, MPI_STATUS_IGNORE);
            break;
        case 4:
            error = MPI_Testall(1, request, &done, MPI_STATUSES_IGNORE);
            break;
        default:
            error = MPI_Request_get_status(*request, &done, MPI_STATUS_IGNORE);
        }
    }
    return error;
}

/* The topmost layer that took part. */
static avxplus_path_t top_path(unsigned paths)
{
    avxplus_path_t path = AVXPLUS_PATH_MPIX;
    while (path < AVXPLUS_PATH_HOST && !(paths >> path & 1)) {
        path++;
    }
    return path;
}

static const char *check_path(const state_t *s, unsigned paths)
{
    const trial_t *t = &s->trial;
    const campaign_t *campaign = s->campaign;
    bool local = s->collective->purpose >= ACCUMULATES;
    if (!campaign->check_paths || t->count == 0 || t->pattern.op == NO_OP) {
        return NULL;
    }
    if (t->pattern.op < OP_AVG && !probe_flavor(t->pattern.op, t->pattern.type)) {
        return "the dispatch table does not lead to our kernel";
    }
    if (t->pattern.op >= OP_AVG && top_path(paths) != AVXPLUS_PATH_MPIX) {
        return "coll/mpix did not serve it";
    }
    bool alone = !t->inter && t->size == 1;
    bool wanted = campaign->fused_is_optional ? paths >> AVXPLUS_PATH_FUSED & 1 : campaign->fused;
    bool fused = !campaign->fused_is_optional && wanted && s->collective->fusable
                 && t->form == BLOCKING && !t->inter && !alone;
    bool ordered = campaign->ordered && !fused && !(campaign->fused_is_optional && wanted) && !local
                   && !alone && !is_integer(t->pattern.type->format);
    if (fused && (!(paths >> AVXPLUS_PATH_FUSED & 1) || paths >> AVXPLUS_PATH_ORDERED & 1)) {
        return "coll/fused did not serve it";
    }
    if (!wanted && paths >> AVXPLUS_PATH_FUSED & 1) {
        return "coll/fused served it";
    }
    return ordered && !(paths >> AVXPLUS_PATH_ORDERED & 1) ? "coll/ordered did not serve it" : NULL;
}

static void describe(const state_t *s, const char *outcome)
{
    const trial_t *t = &s->trial;
    printf("rank %d: --collective %s --form %s --op %s --type %s --count %d --root %d --in-place "
           "%d --seed %llu: %s\n",
           t->own_base + t->rank, s->collective->name, form_names[t->form],
           t->pattern.op == NO_OP ? "none" : op_names[t->pattern.op], t->pattern.type->name,
           t->count, t->root, t->in_place, (unsigned long long) t->pattern.seed, outcome);
    fflush(stdout);
}

/* A persistent request runs twice, on different data. */
static const char *attempt(state_t *s, int way)
{
    trial_t *t = &s->trial;
    const char *problem = NULL;
    for (int round = 0; round < (t->form == PERSISTENT ? 2 : 1); round++) {
        t->phase = (t->phase + 17) % PERIOD;
        s->collective->prepare(t);
        int error = round == 0 ? s->collective->call(t) : MPI_SUCCESS;
        if (error == MPI_SUCCESS && t->form == PERSISTENT) {
            error = round ? MPI_Startall(1, &t->request) : MPI_Start(&t->request);
        }
        if (error == MPI_SUCCESS && t->request != MPI_REQUEST_NULL) {
            error = complete(&t->request, way);
        }
        problem = problem ? problem : error ? "the call returned an error" : trial_verify(t);
        MPI_Wait(&t->request, MPI_STATUS_IGNORE);
    }
    if (t->request != MPI_REQUEST_NULL) {
        MPI_Request_free(&t->request);
    }
    return problem;
}

static void work_out_result(trial_t *t, const collective_t *collective)
{
    int scanned = t->rank + (collective->purpose == SCANS);
    pattern_input(&t->pattern, t->own_base + t->rank, t->input);
    if (collective->purpose == REDUCES_LOCALLY) {
        pattern_result(&t->pattern, t->rank, 2, 2, t->result);
    } else if (collective->purpose == SCANS || collective->purpose == SCANS_EXCLUSIVELY) {
        pattern_result(&t->pattern, 0, t->size, scanned, t->result);
    } else if (collective->purpose != MOVES) {
        pattern_result(&t->pattern, t->peer_base, t->peer_size, t->peer_size, t->result);
    }
}

static void run_trial(state_t *s)
{
    uint64_t draw = next_random(&s->sampler);
    if (s->campaign->one_in > 1 && draw % (uint64_t) s->campaign->one_in) {
        return;
    }
    if (!s->result_known) {
        work_out_result(&s->trial, s->collective);
        s->result_known = true;
    }
    probe_take_paths();
    const char *problem = attempt(s, (int) ((draw >> 32) % WAYS_TO_COMPLETE));
    unsigned paths = probe_take_paths();
    problem = problem ? problem : check_path(s, paths);
    s->tally.calls++;
    s->tally.by_path[top_path(paths)]++;
    if (problem && s->tally.failures++ < FAILURES_SHOWN) {
        char text[300];
        snprintf(text, sizeof text, "FAILED: %s", problem);
        describe(s, text);
    } else if (s->campaign->trace && s->trial.own_base + s->trial.rank == 0) {
        describe(s, avxplus_path_name(top_path(paths)));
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
    bool padded = format->family == PAIR && format->first->extent != format->second->extent;
    return probe_host_accepts(op, type) && !(padded && collective->purpose == ACCUMULATES);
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

/* The groups of an intercommunicator must be a first and a second part of MPI_COMM_WORLD. */
static void describe_groups(trial_t *t)
{
    int inter, world_rank;
    MPI_Comm_test_inter(t->comm, &inter);
    MPI_Comm_rank(t->comm, &t->rank);
    MPI_Comm_size(t->comm, &t->size);
    t->inter = inter;
    t->peer_size = t->size;
    if (inter) {
        MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
        MPI_Comm_remote_size(t->comm, &t->peer_size);
        t->own_base = world_rank - t->rank;
        t->peer_base = t->own_base ? 0 : t->size;
    }
}

tally_t campaign_run(const campaign_t *campaign, MPI_Comm comm)
{
    state_t s = {
        .campaign = campaign,
        .sampler = {campaign->seed},
        .trial = {.comm = comm, .identity = campaign->identity, .request = MPI_REQUEST_NULL}};
    trial_t *t = &s.trial;
    describe_groups(t);
    t->counts = checked_realloc(NULL, (size_t) t->size * sizeof(int));
    t->displacements = checked_realloc(NULL, (size_t) t->size * sizeof(int));
    for (int i = 0; i < reduction_count + transfer_count; i++) {
        sweep_collective(&s,
                         i < reduction_count ? &reductions[i] : &transfers[i - reduction_count]);
    }
    void *buffers[] = {t->counts, t->displacements, t->send, t->receive, t->expected};
    for (int i = 0; i < COUNT_OF(buffers); i++) {
        free(buffers[i]);
    }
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
