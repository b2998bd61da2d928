/* One sweep of every collective over op, type, count, root, form and in-place. */
#ifndef HARNESS_CAMPAIGN_H
#define HARNESS_CAMPAIGN_H

#include "probe.h"

/* The filters are comma-separated lists; NULL lets everything through. */
typedef struct {
    const char *collectives, *ops, *types, *forms, *roots, *in_place;
    const char *counts; /* required */
    uint64_t seed;
    int one_in;         /* tries a sample of the combinations; 0 for all */
    bool order_matters; /* uses ill-conditioned data, and expects the documented order */
    bool identity;      /* the communicator has mpix_initialize_to_identity */
    /* The path that calls which coll/fused can serve must take, and whether coll/ordered must serve
     * the others. Checked only if check_paths is set. */
    bool check_paths, fused, fused_is_optional, ordered;
    bool trace; /* prints each call's path */
} campaign_t;

typedef struct {
    long calls, failures;
    long by_path[AVXPLUS_PATH_COUNT];
} tally_t;

/* Collective. A rank prints its first few failures, and counts only its own. */
tally_t campaign_run(const campaign_t *campaign, MPI_Comm comm);

/* Adds up the ranks' failures without a reduction, and has rank 0 print one line. */
long campaign_conclude(tally_t tally);

#endif
