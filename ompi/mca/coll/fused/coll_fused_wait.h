/* Waiting for a peer's announcement. */
#ifndef COLL_FUSED_WAIT_H
#define COLL_FUSED_WAIT_H

#include "coll_fused.h"

#include <sched.h>

#include "opal/runtime/opal_progress.h"

enum {
    /* A peer on its own core usually answers within this many looks. */
    LOOKS_BEFORE_PROGRESS = 256,
    /* After this many, the peer may be waiting for our core, whatever the launcher believes. */
    LOOKS_BEFORE_YIELD = 1024
};

static inline uint64_t read_flag(coll_fused_flag_t *flag)
{
    return atomic_load_explicit(flag, memory_order_acquire);
}
static inline void announce(coll_fused_flag_t *flag, uint64_t step)
{
    atomic_store_explicit(flag, step, memory_order_release);
}

/* The peer may be stuck in a send or an RMA that only this rank's progress can complete.
 * opal_progress yields by itself when Open MPI knows that ranks outnumber cores. */
static __attribute__((noinline)) void keep_waiting(coll_fused_flag_t *flag, uint64_t step)
{
    for (uint64_t looks = 0; read_flag(flag) < step; looks++) {
        if (opal_progress_yield_when_idle) {
            opal_progress();
        } else if (looks >= LOOKS_BEFORE_PROGRESS) {
            opal_progress();
            if (looks >= LOOKS_BEFORE_YIELD) {
                sched_yield();
            }
        }
    }
}

static inline void await(coll_fused_flag_t *flag, uint64_t step)
{
    if (read_flag(flag) < step) {
        keep_waiting(flag, step);
    }
}

/* Returns this rank's slot for a step, once no peer can still be reading what it held before. */
static inline coll_fused_slot_t *claim_slot(coll_fused_ring_t *ring, int rank, int ranks,
                                            uint64_t step)
{
    if (step > ring->done + ring->slots) {
        uint64_t slowest = step;
        for (int peer = 0; peer < ranks; peer++) {
            await(coll_fused_done_flag(ring, peer), step - ring->slots);
            uint64_t done = read_flag(coll_fused_done_flag(ring, peer));
            slowest = done < slowest ? done : slowest;
        }
        ring->done = slowest;
    }
    return coll_fused_slot(ring, rank, step);
}

#endif
