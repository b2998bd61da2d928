/* Memory that all the ranks of a node map, with a share for each. */
#ifndef MPIX_REDUCE_SEGMENT_H
#define MPIX_REDUCE_SEGMENT_H

#include "mpix_reduce_library.h"

typedef struct {
    char *base; /* a page of zeros for the ranks' own use, then the shares */
    size_t bytes;
    char *mine;
    size_t my_bytes;
    int ranks;
    bool known_to_engine;
} mpix_segment_t;

/* Collective. Returns NULL if every rank has its share, with all its pages; else the reason why no
 * rank has. */
const char *mpix_open_segment(mpix_segment_t *segment, size_t size, MPI_Comm node);

/* These are local, and come in this order. Only the second needs MPI to be running. */
void mpix_release_share(const mpix_segment_t *segment);
void mpix_hide_from_engine(mpix_segment_t *segment);
void mpix_unmap_segment(mpix_segment_t *segment);

#endif
