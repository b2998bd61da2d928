/* Runs the collective harness. docs/testing.md lists the options. */
#include "ompi/tools/verify/campaign.h"

#include <getopt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/common/constructors.h"
#include "ompi/tools/verify/properties.h"
#include "ompi/mpiext/reduce/mpix_reduce.h"

enum { MAX_THREADS = 8, SHARED_BYTES = 16 << 20 };

typedef struct {
    campaign_t campaign;
    const char *flavors;       /* by rank, repeating */
    const char *deterministic; /* how to ask for it */
    bool inter, shared_buffers;
    int threads;
} options_t;

typedef struct {
    campaign_t campaign;
    MPI_Comm comm;
    tally_t tally;
} worker_t;

static options_t parse_options(int argc, char **argv)
{
    options_t o = {.campaign = {.counts = "0,1,5,67,700", .seed = 1, .check_paths = true}};
    campaign_t *c = &o.campaign;
    const char *seed = "1", *one_in = "1", *threads = "0", *fused = "yes";
    bool values_only = false;
    const struct {
        const char *name, **text;
        bool *flag;
    } table[] = {
        {"collective", &c->collectives, NULL},
        {"op", &c->ops, NULL},
        {"type", &c->types, NULL},
        {"form", &c->forms, NULL},
        {"root", &c->roots, NULL},
        {"in-place", &c->in_place, NULL},
        {"count", &c->counts, NULL},
        {"seed", &seed, NULL},
        {"one-in", &one_in, NULL},
        {"threads", &threads, NULL},
        {"flavor", &o.flavors, NULL},
        {"fused", &fused, NULL},
        {"algorithm", &c->algorithm, NULL},
        {"deterministic", &o.deterministic, NULL},
        {"identity", NULL, &c->identity},
        {"shared-buffers", NULL, &o.shared_buffers},
        {"inter", NULL, &o.inter},
        {"values-only", NULL, &values_only},
        {"trace", NULL, &c->trace},
    };
    struct option names[COUNT_OF(table) + 1] = {{0}};
    for (int i = 0; i < COUNT_OF(table); i++) {
        names[i] = (struct option){table[i].name, table[i].text != NULL, NULL, i};
    }
    for (int i; (i = getopt_long(argc, argv, "", names, NULL)) != -1;) {
        if (i >= COUNT_OF(table)) {
            exit(2);
        }
        if (table[i].text) {
            *table[i].text = optarg;
        } else {
            *table[i].flag = true;
        }
    }
    c->seed = strtoull(seed, NULL, 0);
    c->one_in = (int) strtol(one_in, NULL, 0);
    c->fused = fused_state_named(fused);
    c->check_paths = !values_only;
    c->order_matters = o.deterministic != NULL;
    c->ordered = o.deterministic && strcmp(o.deterministic, "off") != 0;
    o.threads = (int) strtol(threads, NULL, 0) % (MAX_THREADS + 1);
    return o;
}

static bool asks_by(const options_t *o, const char *way)
{
    return o->deterministic && strcmp(o->deterministic, way) == 0;
}

static MPI_Comm make_communicator(const options_t *o, int size)
{
    /* The first third of the ranks faces the rest. */
    MPI_Comm parent =
        o->inter ? construct(BY_INTERCOMM, (uint64_t) (size - 1) / 3) : MPI_COMM_WORLD;
    MPI_Comm comm =
        dup_with(parent, asks_by(o, "creation") ? DETERMINISTIC_KEY : "unrelated", "true");
    if (asks_by(o, "set_info")) {
        set_key(comm, DETERMINISTIC_KEY, "true");
    }
    if (o->campaign.identity) {
        set_key(comm, IDENTITY_KEY, "true");
    }
    if (shows_key(comm, DETERMINISTIC_KEY) != o->campaign.ordered
        || shows_key(comm, IDENTITY_KEY) != o->campaign.identity) {
        printf("FAILED: MPI_Comm_get_info does not show just the keys in force\n");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    if (o->inter) {
        MPI_Comm_free(&parent);
    }
    return comm;
}

static bool has_flavor(const char *flavors, int rank)
{
    const char *serving = probe_flavor(OP_AVX_SUM, mpi_type_named("MPI_DOUBLE"));
    for (const char *first = flavors; first && rank > 0; rank--) {
        flavors = strchr(flavors, ',') ? strchr(flavors, ',') + 1 : first;
    }
    return serving
           && (!flavors
               || (strncmp(flavors, serving, strlen(serving)) == 0
                   && strcspn(flavors, ",") == strlen(serving)));
}

static void *work(void *argument)
{
    worker_t *worker = argument;
    worker->tally = campaign_run(&worker->campaign, worker->comm);
    return NULL;
}

int main(int argc, char **argv)
{
    options_t o = parse_options(argc, argv);
    int wanted = o.threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, provided, rank, size;
    MPI_Init_thread(&argc, &argv, wanted, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (provided < wanted || (o.campaign.check_paths && !has_flavor(o.flavors, rank))) {
        printf("FAILED: rank %d lacks its thread level, or our kernels in the flavor named\n",
               rank);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    probe_watch();

    worker_t workers[MAX_THREADS];
    pthread_t threads[MAX_THREADS];
    int count = o.threads > 1 ? o.threads : 1;
    for (int i = 0; i < count; i++) {
        workers[i] = (worker_t){.campaign = o.campaign, .comm = make_communicator(&o, size)};
        if (o.shared_buffers) {
            workers[i].campaign.shared_bytes = SHARED_BYTES;
            MPIX_Alloc_shared(SHARED_BYTES, MPI_COMM_WORLD, &workers[i].campaign.shared);
        }
    }
    for (int i = 1; i < count; i++) {
        pthread_create(&threads[i], NULL, work, &workers[i]);
    }
    work(&workers[0]);
    for (int i = 1; i < count; i++) {
        pthread_join(threads[i], NULL);
        workers[0].tally.failures += workers[i].tally.failures;
    }
    for (int i = 0; i < count; i++) {
        MPI_Comm_free(&workers[i].comm);
        if (o.shared_buffers) {
            MPIX_Free_shared(workers[i].campaign.shared);
        }
    }
    long failures = campaign_conclude(workers[0].tally);
    MPI_Finalize();
    return failures || !workers[0].tally.calls;
}
