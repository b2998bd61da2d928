/* Bounds the receives that a process has under way.
 *
 * A transport's queue of receives may be finite, and then posting one more waits, inside the host,
 * until another ends. Receives that still await their messages must not fill that queue: those
 * messages may depend on this rank's later sends. Nor may they keep another call's receives out for
 * ever, since ranks can start calls in different orders. So only a few are posted blindly. The
 * others are posted once a probe has found their messages, and then end with no help of ours. */
#ifndef AVXPLUS_CORE_RECEIVES_H
#define AVXPLUS_CORE_RECEIVES_H

#include "ompi/avxplus/core/engine.h"

enum { AVXPLUS_BLIND_RECEIVES = 8, AVXPLUS_MOST_RECEIVES = 256 };

static inline void avxplus_release_receive(avxplus_comm_t *comm)
{
    atomic_fetch_sub_explicit(&comm->process->receives, 1, memory_order_relaxed);
}

static inline bool avxplus_reserve_receive_below(avxplus_comm_t *comm, int limit)
{
    atomic_int *receives = &comm->process->receives;
    int count = atomic_load_explicit(receives, memory_order_relaxed);
    while (count < limit) {
        if (atomic_compare_exchange_weak_explicit(receives, &count, count + 1, memory_order_relaxed,
                                                  memory_order_relaxed)) {
            return true;
        }
    }
    return false;
}

/* If this is true, avxplus_post_receive must follow. A receive that needed the probe must be tested
 * whenever its caller has a turn. */
static inline bool avxplus_reserve_receive(avxplus_comm_t *comm, int rank, avxplus_label_t label,
                                           bool may_probe)
{
    if (avxplus_reserve_receive_below(comm, AVXPLUS_BLIND_RECEIVES)) {
        return true;
    }
    if (!may_probe || !avxplus_ports.probe(comm->port, rank, label)) {
        return false;
    }
    return avxplus_reserve_receive_below(comm, AVXPLUS_MOST_RECEIVES);
}

static inline avxplus_status_t avxplus_post_receive(avxplus_comm_t *comm, int rank,
                                                    avxplus_label_t label, void *data, size_t room,
                                                    avxplus_transfer_t *transfer)
{
    assert(!*transfer);
    avxplus_status_t status = avxplus_ports.receive(comm->port, rank, label, data, room, transfer);
    if (!*transfer) {
        avxplus_release_receive(comm);
    }
    return status;
}

static inline avxplus_status_t avxplus_test_receive(avxplus_comm_t *comm,
                                                    avxplus_transfer_t *transfer, size_t least)
{
    if (!*transfer) {
        return AVXPLUS_DONE;
    }
    avxplus_status_t status = avxplus_ports.test(transfer, least);
    if (!avxplus_waits(status)) {
        avxplus_release_receive(comm);
    }
    return status;
}

#endif
