/* One sweep of every collective over op, type, count, root, form and in-place. */
#ifndef HARNESS_CAMPAIGN_H
#define HARNESS_CAMPAIGN_H

#include "route.h"
#include "trial.h"

/* The filters are comma-separated lists; NULL lets everything through. */
typedef struct {
    const char *collectives, *ops, *types, *forms, *roots, *in_place;
    const char *counts; /* required */
    uint64_t seed;
    int one_in;         /* tries a sample of the combinations; 0 for all */
    bool order_matters; /* uses ill-conditioned data, and expects the documented order */
    bool identity;      /* the communicator has mpix_initialize_to_identity */
    bool check_paths;   /* insists on the path that follows from the next three */
    fused_state_t fused;
    const char *algorithm; /* NULL for any that suits the communicator */
    bool ordered;          /* the communicator is deterministic */
    /* From MPIX_Alloc_shared, with room for two buffers; the calls then mix it with the heap. */
    char *shared;
    size_t shared_bytes;
    bool trace; /* prints each call's path */
} campaign_t;

typedef struct {
    long calls, failures;
    long by_path[AVXPLUS_PATH_COUNT];
} tally_t;

/* Collective. A rank prints its first few failures, and counts only its own. */
tally_t campaign_run(const campaign_t *campaign, MPI_Comm comm);

/* What a trial of a reduction or a scan asks of the engine. */
demand_t campaign_demand(const trial_t *trial, const collective_t *collective);

/* Adds up the ranks' failures without a reduction, and has rank 0 print one line. */
long campaign_conclude(tally_t tally);

#endif
