#include "ompi/avxplus/host/roster.h"

#include <ctype.h>
#include <inttypes.h>
#include <pthread.h>

#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/runtime/mpiruntime.h"

/* Later releases must keep this key, and the record's first two fields. */
#define RECORD_KEY "avxplus.record"
#ifndef AVXPLUS_VERSION
#define AVXPLUS_VERSION OMPI_IDENT_STRING
#endif

enum {
    NOBODY = INT_MAX,
    /* A record from another node can cost a round trip to the launcher. In a larger job, each rank
     * reads only a few, and the ranks tell each other the rest. */
    MOST_RANKS_TO_ASK = 32,
    PATIENCE_SECONDS = 10,
    TAG = MCA_COLL_BASE_TAG_GATHER
};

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
                                     "choice of coll_tuned algorithms"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char own_record[256];
static uint64_t *nodes; /* by rank in this job, once the records have been read */
static int stranger;    /* a rank whose record differs from this one's */

/* Blanks make no difference. */
static uint64_t hash(const char *text)
{
    uint64_t value = 0;
    for (; text && *text; text++) {
        value = isspace((unsigned char) *text) ? value
                                               : (value ^ (unsigned char) *text) * 0x100000001b3;
    }
    return value;
}

void avxplus_publish_record(void)
{
    static const char release[] = AVXPLUS_VERSION;
    const avxplus_parameters_t *p = &avxplus_parameters;
    const avxplus_service_t *service = avxplus_find_service();
    bool fused = avxplus_part_is_on(AVXPLUS_FUSED);
    int priorities[AVXPLUS_PART_COUNT];
    for (avxplus_part_t part = 0; part < AVXPLUS_PART_COUNT; part++) {
        priorities[part] = avxplus_part_is_on(part) ? p->priorities[part] : -1;
    }
    snprintf(own_record, sizeof own_record,
             "%" PRIx64 " %.31s %d,%d,%d %d %d %x %zx %" PRIx64 " %x %" PRIx64 " %x",
             hash(opal_process_info.nodename), release, priorities[0], priorities[1], priorities[2],
             service && service->kernels ? avxplus_integer("op_" AVXPLUS_OP_NAME "_priority") : -1,
             avxplus_is_deterministic_by_default(), p->max_ranks, p->short_bytes,
             hash(fused ? p->host_calls : NULL), p->tuned_ranks, hash(fused ? p->algorithm : NULL),
             avxplus_pinned_kinds());
    avxplus_publish(RECORD_KEY, own_record);
}

/* The launcher can wait for ever for a key that never comes. */
char *avxplus_ask(opal_process_name_t process, const char *key)
{
    char *text = avxplus_look_up(process, key, 0);
    bool may_be_elsewhere =
        !text
        && (process.jobid != OPAL_PROC_MY_NAME.jobid || !avxplus_is_set("pmix_base_collect_data"));
    return may_be_elsewhere ? avxplus_look_up(process, key, PATIENCE_SECONDS) : text;
}

static opal_process_name_t name_in_job(int rank)
{
    return (opal_process_name_t){OPAL_PROC_MY_NAME.jobid, (opal_vpid_t) rank};
}

static char *record_of(opal_process_name_t process)
{
    return opal_compare_proc(process, OPAL_PROC_MY_NAME) ? avxplus_ask(process, RECORD_KEY)
                                                         : strdup(own_record);
}

/* Whether a process's record is like this one's. If so, it gives the node. */
static bool is_like_us(opal_process_name_t process, uint64_t *node)
{
    char *record = record_of(process), *rest;
    *node = record ? strtoull(record, &rest, 16) : 0;
    bool alike = record && strcmp(rest, strchr(own_record, ' ')) == 0;
    free(record);
    return alike;
}

static void explain(opal_process_name_t process, const char *topic)
{
    char cause[256], *record = record_of(process);
    int length = snprintf(cause, sizeof cause, "rank %u%s ", process.vpid,
                          process.jobid == OPAL_PROC_MY_NAME.jobid ? "" : " of another job");
    const char *theirs = record ? strchr(record, ' ') : NULL, *ours = strchr(own_record, ' ');
    size_t field = 1, last = sizeof fields / sizeof *fields - 1;
    for (size_t width; theirs && field < last
                       && strncmp(theirs, ours, (width = strcspn(ours + 1, " ") + 1) + 1) == 0;
         field++) {
        theirs += width;
        ours += width;
    }
    if (theirs) {
        snprintf(cause + length, sizeof cause - (size_t) length,
                 "differs from rank %u: it has another %s", OPAL_PROC_MY_NAME.vpid, fields[field]);
    } else {
        snprintf(cause + length, sizeof cause - (size_t) length,
                 "has not loaded it, or has a release before 1.1");
    }
    free(record);
    avxplus_tell(AVXPLUS_HELP, topic, cause);
}

/* The first rank that has a record speaks. */
static void tell_once(void)
{
    char *record = NULL;
    for (int rank = 0; !record && rank < (int) OPAL_PROC_MY_NAME.vpid; rank++) {
        record = record_of(name_in_job(rank));
    }
    if (!record) {
        explain(name_in_job(stranger), "ranks disagree");
    }
    free(record);
}

static bool meets(int rank)
{
    bool alike = is_like_us(name_in_job(rank), &nodes[rank]);
    stranger = alike || rank > stranger ? stranger : rank;
    return alike;
}

static void pass(int rank, int first, int count)
{
    MCA_PML_CALL(
        send(&stranger, 1, MPI_INT, rank, TAG, MCA_PML_BASE_SEND_STANDARD, MPI_COMM_WORLD));
    MCA_PML_CALL(send(nodes + first, (size_t) count, MPI_UINT64_T, rank, TAG,
                      MCA_PML_BASE_SEND_STANDARD, MPI_COMM_WORLD));
}

static void learn(int rank, int first, int count)
{
    int theirs = NOBODY;
    MCA_PML_CALL(recv(&theirs, 1, MPI_INT, rank, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    MCA_PML_CALL(recv(nodes + first, (size_t) count, MPI_UINT64_T, rank, TAG, MPI_COMM_WORLD,
                      MPI_STATUS_IGNORE));
    stranger = theirs < stranger ? theirs : stranger;
}

/* Up and down a binomial tree, whose edges count only between ranks that are alike. If the tree
 * falls apart, every part of it touches a stranger, and so learns of one. */
static void take_census(int ranks)
{
    int rank = (int) OPAL_PROC_MY_NAME.vpid, span = 1;
    unsigned children = 0;
    meets(rank);
    for (; span < ranks && !(rank & span); span *= 2) {
        int child = rank + span;
        if (child < ranks && meets(child)) {
            children |= (unsigned) span;
            learn(child, child, span < ranks - child ? span : ranks - child);
        }
    }
    if (rank > 0 && meets(rank - span)) {
        pass(rank - span, rank, span < ranks - rank ? span : ranks - rank);
        learn(rank - span, 0, ranks);
    }
    while (span /= 2) {
        if (children & (unsigned) span) {
            pass(rank + span, 0, ranks);
        }
    }
}

static void read_records(bool by_census)
{
    int ranks = (int) ompi_proc_world_size();
    pthread_mutex_lock(&lock);
    if (!nodes) {
        stranger = NOBODY;
        if (!(nodes = calloc((size_t) ranks, sizeof *nodes))) {
            avxplus_tell(AVXPLUS_HELP, "no link");
            ompi_mpi_abort(MPI_COMM_WORLD, MPI_ERR_NO_MEM);
        }
        if (by_census) {
            take_census(ranks);
        }
        for (int rank = 0; !by_census && rank < ranks && meets(rank); rank++) {
        }
        if (stranger != NOBODY) {
            tell_once();
        }
    }
    pthread_mutex_unlock(&lock);
}

/* A small job on several nodes waits for its first reduction, and sends nothing. It may be a test
 * of the launcher on a network that does not work yet. */
void avxplus_call_roll(ompi_communicator_t *comm)
{
    size_t ranks = ompi_proc_world_size();
    bool is_spread = ranks > (size_t) opal_process_info.num_local_peers + 1;
    if (!is_spread) {
        read_records(false);
    } else if (comm == MPI_COMM_WORLD && ranks > MOST_RANKS_TO_ASK) {
        pthread_mutex_lock(&lock);
        free(nodes); /* of a session, which the other ranks may not have had */
        nodes = NULL;
        pthread_mutex_unlock(&lock);
        read_records(true);
    }
}

/* The first of another job, in either group; or else this process. */
static opal_process_name_t first_foreigner(const ompi_communicator_t *comm, bool must_differ)
{
    ompi_group_t *groups[] = {comm->c_local_group,
                              OMPI_COMM_IS_INTER(comm) ? comm->c_remote_group : NULL};
    uint64_t node;
    for (int i = 0; i < 2 && groups[i]; i++) {
        for (int rank = 0; rank < ompi_group_size(groups[i]); rank++) {
            opal_process_name_t process = ompi_group_get_proc_name(groups[i], rank);
            if (process.jobid != OPAL_PROC_MY_NAME.jobid
                && !(must_differ && is_like_us(process, &node))) {
                return process;
            }
        }
    }
    return OPAL_PROC_MY_NAME;
}

avxplus_reason_t avxplus_consult_roster(const ompi_communicator_t *comm)
{
    read_records(false);
    return stranger != NOBODY                                              ? AVXPLUS_RANKS_DISAGREE
           : first_foreigner(comm, false).jobid != OPAL_PROC_MY_NAME.jobid ? AVXPLUS_SEVERAL_JOBS
                                                                           : AVXPLUS_OURS;
}

uint64_t *avxplus_nodes_of(ompi_communicator_t *comm)
{
    uint64_t *found = malloc((size_t) ompi_comm_size(comm) * sizeof *found);
    pthread_mutex_lock(&lock);
    for (int rank = 0; found && rank < ompi_comm_size(comm); rank++) {
        found[rank] = nodes[avxplus_name_of(comm, rank).vpid];
    }
    pthread_mutex_unlock(&lock);
    return found;
}

void avxplus_stop_if_strangers(ompi_communicator_t *comm)
{
    if (ompi_comm_size(comm) + ompi_comm_remote_size(comm) == 1) {
        return;
    }
    opal_process_name_t process =
        stranger != NOBODY ? name_in_job(stranger) : first_foreigner(comm, true);
    if (opal_compare_proc(process, OPAL_PROC_MY_NAME)) {
        explain(process, "ranks must agree");
        ompi_mpi_abort(comm, MPI_ERR_OTHER);
    }
}

void avxplus_forget_roster(void)
{
    free(nodes);
    nodes = NULL;
}
