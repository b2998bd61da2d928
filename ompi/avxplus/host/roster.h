/* Each rank publishes a record: its node, its release, and the settings that all must share. All
 * ranks go by those records, their own included, so they cannot come to different conclusions. */
#ifndef AVXPLUS_ROSTER_H
#define AVXPLUS_ROSTER_H

#include "ompi/avxplus/host/module.h"

/* Before the ranks swap their addresses. */
void avxplus_publish_record(void);

/* For each new communicator. The job's records are read now, if that is cheap. */
void avxplus_read_roster_early(ompi_communicator_t *comm);

/* AVXPLUS_OURS, AVXPLUS_SEVERAL_JOBS, or AVXPLUS_RANKS_DISAGREE after one message for the job. */
avxplus_reason_t avxplus_consult_roster(const ompi_communicator_t *comm);

/* For a communicator that was found to be ours: an array for avxplus_free. */
uint64_t *avxplus_nodes_of(ompi_communicator_t *comm);

/* These also look at the ranks of other jobs. A call that only we can serve must stop the job. */
bool avxplus_has_incompatible_ranks(ompi_communicator_t *comm);
void avxplus_stop_if_incompatible_ranks(ompi_communicator_t *comm);

void avxplus_forget_roster(void);

#endif
