/* Each rank publishes a record: its node, its release, and the settings that all must share. All
 * ranks go by those records, their own included, so they cannot come to different conclusions. */
#ifndef AVXPLUS_ROSTER_H
#define AVXPLUS_ROSTER_H

#include "ompi/avxplus/host/module.h"

/* Before the ranks swap their addresses. */
void avxplus_publish_record(void);

/* What a process has published under a key: NULL, or a string to free. */
char *avxplus_ask(opal_process_name_t process, const char *key);

/* For each new communicator. The job's records are read now, if that is cheap. */
void avxplus_call_roll(ompi_communicator_t *comm);

/* AVXPLUS_OURS, AVXPLUS_SEVERAL_JOBS, or AVXPLUS_RANKS_DISAGREE after one message for the job. */
avxplus_reason_t avxplus_consult_roster(const ompi_communicator_t *comm);

/* For a communicator that was found to be ours: an array to free, or NULL if out of memory. */
uint64_t *avxplus_nodes_of(ompi_communicator_t *comm);

/* For a call that only we can serve. It also looks at the ranks of other jobs. */
void avxplus_stop_if_strangers(ompi_communicator_t *comm);

void avxplus_forget_roster(void);

#endif
