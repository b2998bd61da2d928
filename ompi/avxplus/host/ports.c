/* The core's ports for messages, on the host's messaging layer, and its way of waiting. */
#include "ompi/avxplus/host/module.h"

#include <sched.h>

#include "ompi/avxplus/host/account.h"
#include "ompi/avxplus/host/progress.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/request/request.h"
#include "ompi/runtime/mpiruntime.h"

/* A peer on its own core usually answers within this many looks. */
enum { LOOKS_BEFORE_PROGRESS = 64, LOOKS_TO_A_READING = 8 };

/* Threads of this process that have been waiting for long. */
static atomic_int waiters;
static _Thread_local bool is_waiter;

/* Turns the core's rank into that of the communicator which reaches it. */
static ompi_communicator_t *route(const avxplus_module_t *module, int *rank)
{
    if (*rank >= module->engine.topology.ranks) {
        *rank -= module->engine.topology.ranks;
        return module->comm;
    }
    if (module->engine.topology.remote_ranks) {
        return module->comm->c_local_comm;
    }
    return module->comm;
}

static avxplus_status_t status_of(int error)
{
    if (error == MPI_SUCCESS) {
        return AVXPLUS_DONE;
    }
    if (error == MPI_ERR_TRUNCATE) {
        return AVXPLUS_MISMATCH;
    }
    if (!avxplus_fault_tolerance_is_on()) {
        return AVXPLUS_LOST_MESSAGE;
    }
    if (error == AVXPLUS_ERR_REVOKED) {
        return AVXPLUS_REVOKED;
    }
    return AVXPLUS_PEER_FAILED;
}

/* Open MPI 4.1 leaves the flag unset memory, unless its PML has subscribed to the key. */
static bool lets_messages_overtake(ompi_communicator_t *comm)
{
    static const char key[] = "mpi_assert_allow_overtaking";
    static _Atomic enum { UNKNOWN, IGNORED, HONOURED } assertion;
    if (!AVXPLUS_OWN_TAGS_OVERTAKE) {
        return false;
    }
    if (assertion == UNKNOWN) {
        void *subscribers = NULL;
        opal_hash_table_get_value_ptr(&comm->super.s_subscriber_table, key, strlen(key),
                                      &subscribers);
        assertion = subscribers ? HONOURED : IGNORED;
    }
    return assertion == HONOURED && OMPI_COMM_CHECK_ASSERT_ALLOW_OVERTAKE(comm);
}

void avxplus_number_messages(const avxplus_module_t *module, avxplus_task_t *task,
                             avxplus_serials_t **kept)
{
    if (!lets_messages_overtake(module->comm)) {
        task->serials = NULL;
        return;
    }
    if (!*kept) {
        const avxplus_topology_t *topology = &module->engine.topology;
        size_t ranks = (size_t) topology->ranks + (size_t) topology->remote_ranks;
        *kept = avxplus_calloc(ranks, sizeof **kept);
    }
    task->serials = *kept;
}

/* Only 4.1's ob1 gets serials. The lowest billion of its tags are for hcoll, which serves
 * in our place where it runs. A call's serials count up from a place among them, and the golden
 * ratio keeps those places far apart. */
static int tag_of(avxplus_label_t label)
{
    const uint64_t tags = 1000000000;
    if (!label.serial) {
        return label.tag;
    }
    uint64_t place = ((uint32_t) label.tag * 0x9e3779b9U * tags) >> 32;
    return -INT_MAX + (int) ((place + label.serial) % tags);
}

static avxplus_status_t send_in_mode(avxplus_module_t *module, int rank, int tag, const void *data,
                                     size_t bytes, mca_pml_base_send_mode_t mode,
                                     avxplus_transfer_t *transfer)
{
    ompi_communicator_t *comm = route(module, &rank);
    ompi_request_t *request = NULL;
    int error = MCA_PML_CALL(isend(data, bytes, MPI_BYTE, rank, tag, mode, comm, &request));
    bool is_under_way = error == OMPI_SUCCESS && request != &ompi_request_empty;
    *transfer = is_under_way ? request : NULL;
    return status_of(error);
}

static avxplus_status_t start_send(avxplus_module_t *module, int rank, avxplus_label_t label,
                                   const void *data, size_t bytes, avxplus_transfer_t *transfer)
{
    return send_in_mode(module, rank, tag_of(label), data, bytes, MCA_PML_BASE_SEND_STANDARD,
                        transfer);
}

static void request_ack(avxplus_module_t *module, int rank, int tag, avxplus_acks_t *acks)
{
    avxplus_transfer_t transfer;
    send_in_mode(module, rank, tag, NULL, 0, MCA_PML_BASE_SEND_SYNCHRONOUS, &transfer);
    avxplus_await_ack(transfer, acks);
}

static avxplus_status_t start_receive(avxplus_module_t *module, int rank, avxplus_label_t label,
                                      void *data, size_t room, avxplus_transfer_t *transfer)
{
    ompi_communicator_t *comm = route(module, &rank);
    ompi_request_t *request = NULL;
    int error = MCA_PML_CALL(irecv(data, room, MPI_BYTE, rank, tag_of(label), comm, &request));
    *transfer = error == OMPI_SUCCESS ? request : NULL;
    return status_of(error);
}

static bool probe(avxplus_module_t *module, int rank, avxplus_label_t label)
{
    ompi_communicator_t *comm = route(module, &rank);
    int is_found = 0;
    avxplus_hold_progress(true);
    int error = MCA_PML_CALL(iprobe(rank, tag_of(label), comm, &is_found, MPI_STATUS_IGNORE));
    avxplus_hold_progress(false);
    return is_found || error != OMPI_SUCCESS;
}

static avxplus_status_t test(avxplus_transfer_t *transfer, size_t least)
{
    ompi_request_t *request = *transfer;
    if (!REQUEST_COMPLETE(request) && !avxplus_has_failed(request)) {
        return AVXPLUS_AWAITS_MESSAGE;
    }
    opal_atomic_rmb();
    avxplus_status_t status = status_of(request->req_status.MPI_ERROR);
    if (status == AVXPLUS_DONE && request->req_status._ucount < least) {
        status = AVXPLUS_ABANDONED;
    }
    ompi_request_free(&request);
    *transfer = NULL;
    return status;
}

/* Rendering a help text would take memory. */
static void stop_for_memory(void)
{
    fputs(
        "avxplus is out of memory, with too little left to tell the other ranks. The job stops.\n",
        stderr);
    ompi_mpi_abort(MPI_COMM_WORLD, MPI_ERR_NO_MEM);
}

/* A wait of a few looks is the time that data takes between cores, and no rank was late. But one
 * look of a rank that gives its core away can last a time slice. */
static void time_wait(unsigned looks, bool gives_way)
{
    if (gives_way) {
        avxplus_note_wait(looks == 0);
    } else if (looks >= LOOKS_BEFORE_PROGRESS && looks % LOOKS_TO_A_READING == 0) {
        avxplus_note_wait(looks == LOOKS_BEFORE_PROGRESS);
    }
}

/* A peer may be stuck in a send or an RMA that only this rank's progress can complete.
 * opal_progress yields by itself where Open MPI knows that ranks outnumber cores. So do we where
 * other ranks or waiting threads may need this core. Yielding anywhere else would hand a whole time
 * slice to any busy thread. */
static void idle(avxplus_status_t awaited, unsigned looks)
{
    bool is_long = looks >= LOOKS_BEFORE_PROGRESS;
    bool is_crowded = avxplus_is_crowded();
    if (awaited == AVXPLUS_AWAITS_RANK) {
        time_wait(looks, opal_progress_yield_when_idle || is_crowded);
    }
    if (is_long && opal_using_threads() && !is_waiter) {
        is_waiter = true;
        waiters++;
    }
    bool yields = !opal_progress_yield_when_idle && (is_crowded || (is_long && waiters > 1));
    if (awaited == AVXPLUS_AWAITS_MESSAGE || is_long || opal_progress_yield_when_idle || yields) {
        opal_progress();
    }
    if (yields) {
        sched_yield();
    }
#ifdef __aarch64__
    __asm__ volatile("yield");
#endif
}

void avxplus_stop_waiting(void)
{
    if (atomic_load_explicit(&waiters, memory_order_relaxed) && is_waiter) {
        is_waiter = false;
        waiters--;
    }
}

void avxplus_fill_ports(void)
{
    avxplus_ports.send = start_send;
    avxplus_ports.receive = start_receive;
    avxplus_ports.probe = probe;
    avxplus_ports.test = test;
    avxplus_ports.start_link = avxplus_start_link;
    avxplus_ports.request_ack = request_ack;
    avxplus_ports.stop_for_memory = stop_for_memory;
    avxplus_ports.is_shared = avxplus_is_shared;
    avxplus_ports.reach = avxplus_reach;
    avxplus_ports.idle = idle;
}
