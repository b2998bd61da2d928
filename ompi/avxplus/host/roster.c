#include "ompi/avxplus/host/roster.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>

#include "ompi/avxplus/host/exchange.h"
#include "ompi/avxplus/host/records.h"
#include "ompi/mca/pml/base/base.h"
#include "ompi/runtime/mpiruntime.h"

/* Later releases must keep this key, and the record's first two fields. */
#define RECORD_KEY "avxplus.record"
#ifndef AVXPLUS_VERSION
#define AVXPLUS_VERSION OMPI_IDENT_STRING
#endif

/* A record from another node can cost a round trip to the launcher. The ranks of a larger job
 * exchange their records. */
enum { MOST_RANKS_TO_ASK = 32, THREADS_PATIENCE_SECONDS = 1 };

/* A record is these, with a space between each two. */
static const char *const fields[] = {"node",
                                     "release",
                                     "choice of coll components, or another priority for one",
                                     "op component",
                                     "coll_ordered_enable",
                                     "coll_fused_max_ranks",
                                     "coll_fused_short_bytes",
                                     "coll_fused_host_calls",
                                     "coll_fused_tuned_ranks",
                                     "coll_fused_algorithm",
                                     "coll_fused_latency",
                                     "choice of coll_tuned algorithms"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static avxplus_record_t own_record;
static avxplus_roster_t roster; /* it has nodes once the records have been read */

/* Blanks make no difference. */
static uint64_t hash(const char *text)
{
    uint64_t value = 0;
    if (!text) {
        return value;
    }
    for (; *text; text++) {
        unsigned char character = (unsigned char) *text;
        if (!isspace(character)) {
            value = (value ^ character) * 0x100000001b3;
        }
    }
    return value;
}

/* These give -1 for a component that is off. */
static int coll_priority(avxplus_coll_t coll)
{
    if (avxplus_coll_is_on(coll)) {
        return avxplus_parameters.priorities[coll];
    }
    return -1;
}

static int op_priority(void)
{
    const avxplus_service_t *service = avxplus_find_service();
    if (!service || !service->kernels) {
        return -1;
    }
    return avxplus_integer("op_avx_priority");
}

void avxplus_publish_record(void)
{
    static const char release[] = AVXPLUS_VERSION;
    const avxplus_parameters_t *parameters = &avxplus_parameters;
    uint64_t host_calls = 0;
    uint64_t algorithm = 0;
    if (avxplus_coll_is_on(AVXPLUS_FUSED)) {
        host_calls = hash(parameters->host_calls);
        algorithm = hash(parameters->algorithm);
    }
    snprintf(own_record.text, sizeof own_record.text,
             "%" PRIx64 " %.31s %d,%d,%d %d %d %x %zx %" PRIx64 " %x %" PRIx64 " %zx %x",
             hash(opal_process_info.nodename), release, coll_priority(AVXPLUS_ORDERED),
             coll_priority(AVXPLUS_FUSED), coll_priority(AVXPLUS_MPIX), op_priority(),
             avxplus_is_deterministic_by_default(), parameters->max_ranks, parameters->short_bytes,
             host_calls, parameters->tuned_ranks, algorithm, parameters->latency,
             avxplus_pinned_kinds());
    avxplus_publish(RECORD_KEY, own_record.text);
}

static opal_process_name_t name_in_job(int rank)
{
    return (opal_process_name_t){OPAL_PROC_MY_NAME.jobid, (opal_vpid_t) rank};
}

static bool find_record(opal_process_name_t process, avxplus_record_t *record)
{
    if (opal_compare_proc(process, OPAL_PROC_MY_NAME) == 0) {
        *record = own_record;
        return true;
    }
    return avxplus_read_record(process, RECORD_KEY, record);
}

/* Whether a process's record is like this one's. If so, it gives the node. */
static bool is_like_us(opal_process_name_t process, uint64_t *node)
{
    avxplus_record_t record;
    char *rest;
    if (!find_record(process, &record)) {
        return false;
    }
    *node = strtoull(record.text, &rest, 16);
    return strcmp(rest, strchr(own_record.text, ' ')) == 0;
}

static const char *first_difference(const avxplus_record_t *record)
{
    const char *theirs = record->text + strcspn(record->text, " ");
    const char *ours = strchr(own_record.text, ' ');
    size_t field = 1;
    for (; field < sizeof fields / sizeof *fields - 1; field++) {
        size_t width = strcspn(ours + 1, " ") + 1;
        if (strncmp(theirs, ours, width + 1) != 0) {
            break;
        }
        theirs += width;
        ours += width;
    }
    return fields[field];
}

static void explain(opal_process_name_t process, const char *topic)
{
    char cause[256];
    avxplus_record_t record;
    const char *job = process.jobid == OPAL_PROC_MY_NAME.jobid ? "" : " of another job";
    if (find_record(process, &record)) {
        snprintf(cause, sizeof cause, "rank %u%s differs from rank %u: it has another %s",
                 process.vpid, job, OPAL_PROC_MY_NAME.vpid, first_difference(&record));
    } else {
        snprintf(cause, sizeof cause,
                 "rank %u%s has not loaded it, has it switched off, or has a release before 1.1",
                 process.vpid, job);
    }
    avxplus_tell(AVXPLUS_HELP, topic, cause);
}

static bool is_first_with_record(void)
{
    avxplus_record_t record;
    for (int rank = 0; rank < (int) OPAL_PROC_MY_NAME.vpid; rank++) {
        if (find_record(name_in_job(rank), &record)) {
            return false;
        }
    }
    return true;
}

/* Our kernels and the host's differ in some results, and all ranks must get the same. */
static void step_aside_for_incompatible_rank(void)
{
    if (roster.incompatible_rank == AVXPLUS_ALL_COMPATIBLE) {
        return;
    }
    const avxplus_service_t *service = avxplus_find_service();
    if (service) {
        service->withdraw();
    }
    if (is_first_with_record()) {
        explain(name_in_job(roster.incompatible_rank), "ranks disagree");
    }
}

static bool meet(avxplus_roster_t *filled, int rank)
{
    bool is_alike = is_like_us(name_in_job(rank), &filled->nodes[rank]);
    if (!is_alike && rank < filled->incompatible_rank) {
        filled->incompatible_rank = rank;
    }
    return is_alike;
}

static void ask_every_rank(void)
{
    int ranks = (int) ompi_proc_world_size();
    int rank = 0;
    while (rank < ranks && meet(&roster, rank)) {
        rank++;
    }
}

static void read_all_records(void)
{
    pthread_mutex_lock(&lock);
    if (!roster.nodes) {
        roster = avxplus_empty_roster();
        ask_every_rank();
        step_aside_for_incompatible_rank();
    }
    pthread_mutex_unlock(&lock);
}

static void adopt_roster(uint64_t *nodes, int incompatible_rank)
{
    pthread_mutex_lock(&lock);
    if (roster.nodes) {
        avxplus_free(nodes);
    } else {
        roster = (avxplus_roster_t){nodes, incompatible_rank};
        step_aside_for_incompatible_rank();
    }
    pthread_mutex_unlock(&lock);
}

/* A rank that has its roster already takes part all the same, since others may have none. */
static void exchange_records(ompi_communicator_t *comm, double seconds)
{
    avxplus_roster_t found = avxplus_exchange_records(comm, meet, seconds);
    if (found.nodes) {
        adopt_roster(found.nodes, found.incompatible_rank);
    }
}

/* Some settings break the host's own messages at the start. A job that sends none survives that. */
static bool may_send_in_init(void)
{
    if (avxplus_is_set("pmix_base_async_modex")) {
        const char *pml = mca_pml_base_selected_component.pmlm_version.mca_component_name;
        return !AVXPLUS_SM_MISSES_LATE_RANKS || strcmp(pml, "ob1") != 0;
    }
    /* A peer may still be in the first fence, and crashes on a message for MPI_COMM_WORLD. */
    return !avxplus_is_set("async_mpi_init");
}

/* Whether MPI_Comm_create_from_group is making it of the whole job, in its order. The host has just
 * had a barrier on it. Only its name tells it from one that a non-blocking call makes. */
static bool is_world_of_session(ompi_communicator_t *comm)
{
    int ranks = (int) ompi_proc_world_size();
    const char *name = comm->c_name;
    if (OMPI_COMM_IS_INTER(comm) || ompi_comm_size(comm) != ranks || !name
        || !strstr(name, " FROM GROUP")) {
        return false;
    }
    for (int rank = 0; rank < ranks; rank++) {
        if (opal_compare_proc(avxplus_name_of(comm, rank), name_in_job(rank)) != 0) {
            return false;
        }
    }
    return true;
}

/* A small job on several nodes waits for its first reduction, and sends nothing. It may be a test
 * of the launcher on a network that does not work yet. */
void avxplus_read_roster_early(ompi_communicator_t *comm)
{
    size_t ranks = ompi_proc_world_size();
    bool is_spread = ranks > (size_t) opal_process_info.num_local_peers + 1;
    if (!is_spread) {
        read_all_records();
        return;
    }
    if (ranks <= MOST_RANKS_TO_ASK) {
        return;
    }
    if (comm == MPI_COMM_WORLD && may_send_in_init()) {
        exchange_records(comm, INFINITY);
    } else if (is_world_of_session(comm)) {
        /* The host makes no other communicator while this one waits. So where threads make two at
         * once, two ranks could each wait for the other. */
        exchange_records(comm, opal_using_threads() ? THREADS_PATIENCE_SECONDS : INFINITY);
    }
}

static bool is_foreign(opal_process_name_t process)
{
    return process.jobid != OPAL_PROC_MY_NAME.jobid;
}

/* The first process of another job; or else this process. */
static opal_process_name_t first_foreigner_in(ompi_group_t *group, bool must_differ)
{
    uint64_t node;
    for (int rank = 0; rank < ompi_group_size(group); rank++) {
        opal_process_name_t process = ompi_group_get_proc_name(group, rank);
        if (is_foreign(process) && (!must_differ || !is_like_us(process, &node))) {
            return process;
        }
    }
    return OPAL_PROC_MY_NAME;
}

/* The same, in either group. */
static opal_process_name_t first_foreigner(const ompi_communicator_t *comm, bool must_differ)
{
    opal_process_name_t process = first_foreigner_in(comm->c_local_group, must_differ);
    if (is_foreign(process) || !OMPI_COMM_IS_INTER(comm)) {
        return process;
    }
    return first_foreigner_in(comm->c_remote_group, must_differ);
}

avxplus_reason_t avxplus_consult_roster(const ompi_communicator_t *comm)
{
    read_all_records();
    if (roster.incompatible_rank != AVXPLUS_ALL_COMPATIBLE) {
        return AVXPLUS_RANKS_DISAGREE;
    }
    if (is_foreign(first_foreigner(comm, false))) {
        return AVXPLUS_SEVERAL_JOBS;
    }
    return AVXPLUS_OURS;
}

uint64_t *avxplus_nodes_of(ompi_communicator_t *comm)
{
    uint64_t *found = avxplus_malloc((size_t) ompi_comm_size(comm) * sizeof *found);
    pthread_mutex_lock(&lock);
    for (int rank = 0; rank < ompi_comm_size(comm); rank++) {
        found[rank] = roster.nodes[avxplus_name_of(comm, rank).vpid];
    }
    pthread_mutex_unlock(&lock);
    return found;
}

/* This process, if there is none. */
static opal_process_name_t find_incompatible_rank(ompi_communicator_t *comm)
{
    if (ompi_comm_size(comm) + ompi_comm_remote_size(comm) == 1) {
        return OPAL_PROC_MY_NAME;
    }
    read_all_records();
    if (roster.incompatible_rank != AVXPLUS_ALL_COMPATIBLE) {
        return name_in_job(roster.incompatible_rank);
    }
    return first_foreigner(comm, true);
}

bool avxplus_has_incompatible_ranks(ompi_communicator_t *comm)
{
    return opal_compare_proc(find_incompatible_rank(comm), OPAL_PROC_MY_NAME) != 0;
}

void avxplus_stop_if_incompatible_ranks(ompi_communicator_t *comm)
{
    if (avxplus_has_incompatible_ranks(comm)) {
        explain(find_incompatible_rank(comm), "ranks must agree");
        ompi_mpi_abort(comm, MPI_ERR_OTHER);
    }
}

void avxplus_forget_roster(void)
{
    avxplus_free(roster.nodes);
    roster.nodes = NULL;
}
