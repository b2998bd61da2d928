/* coll/fused: ranks that share a node reduce straight from each other's shared memory. */
#ifndef COLL_FUSED_H
#define COLL_FUSED_H

#include "ompi/avxplus/layer.h"

#include <stdatomic.h>

#include "opal/mca/shmem/shmem_types.h"

#define COLL_FUSED_HELP "help-coll-fused.txt"

/* A ring is one shared segment, in which each rank owns some slots. The ranks number their steps
 * alike, from 1. For a step, a rank fills its next slot and announces that in the slot's header;
 * later it announces that it is done reading its peers' slots. Announcements only ever grow. */
typedef _Atomic uint64_t coll_fused_flag_t;

/* Two cache lines, because CPUs fetch them in pairs. */
enum { COLL_FUSED_APART = 128 };

typedef struct {
    coll_fused_flag_t posted;  /* the step whose input this slot holds */
    coll_fused_flag_t reduced; /* the step whose finished slice it holds */
    /* Input this short travels in the flag's cache line. */
    _Alignas(16) char short_data[48];
    _Alignas(COLL_FUSED_APART) char data[];
} coll_fused_slot_t;

typedef struct {
    size_t slots;    /* a power of two */
    size_t capacity; /* bytes of data in each */
    bool tried;
    char *base; /* NULL if the segment could not be had */
    size_t region_bytes;
    uint64_t steps; /* begun so far */
    uint64_t done;  /* every rank is known to be done with this step */
    opal_shmem_ds_t *segment;
} coll_fused_ring_t;

/* A communicator that reduces only a few numbers at a time never makes the large ring. */
typedef struct coll_fused_module {
    avxplus_layer_t super;
    coll_fused_ring_t small, large;
    ompi_communicator_t *pinned_comm; /* these two are coll_fused_han.c's */
    struct coll_fused_module *next_pinned;
} coll_fused_module_t;

/* A rank's region is its done flag, then its slots. */
static inline coll_fused_flag_t *coll_fused_done_flag(const coll_fused_ring_t *ring, int rank)
{
    return (coll_fused_flag_t *) (ring->base + (size_t) rank * ring->region_bytes);
}

static inline coll_fused_slot_t *coll_fused_slot(const coll_fused_ring_t *ring, int rank,
                                                 uint64_t step)
{
    return (coll_fused_slot_t *) ((char *) coll_fused_done_flag(ring, rank) + COLL_FUSED_APART
                                  + (step & (ring->slots - 1))
                                        * (sizeof(coll_fused_slot_t) + ring->capacity));
}

/* coll_fused_segment.c. Opening is collective: all ranks get the ring, or none does. */
void coll_fused_open_ring(coll_fused_ring_t *ring, const avxplus_layer_t *layer,
                          ompi_communicator_t *comm);
void coll_fused_close_ring(coll_fused_ring_t *ring);

/* coll_fused_han.c: for each module as it is enabled, and as it is destroyed. */
void coll_fused_follow_han(coll_fused_module_t *module, ompi_communicator_t *comm);
void coll_fused_forget_han(const coll_fused_module_t *module);

/* coll_fused_reduce.c */
void coll_fused_install(avxplus_layer_t *layer);

#endif
