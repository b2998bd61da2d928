/* A header starts every post and every call's first messages, whatever the call's length, so that
 * ranks which disagree find out. */
#ifndef AVXPLUS_CORE_HEADER_H
#define AVXPLUS_CORE_HEADER_H

#include "ompi/avxplus/core/ports.h"

enum { AVXPLUS_ROOM_UNIT = 16 << 10 };

/* For a header's `payload`, besides an offset in its writer's segment. */
enum { AVXPLUS_IN_SLOT, AVXPLUS_BY_MESSAGE };

/* For a header's `marks`. */
enum { AVXPLUS_LONG = 1, AVXPLUS_WANTS_ACK = 2 };

typedef struct {
    uint64_t count;
    uint32_t signature; /* a hash of all else that ranks must agree on */
    uint32_t payload;   /* in a post, where its data is; in a message, how many bytes it has */
    int32_t asks;       /* the rank whose reply the writer awaits, plus one; or 0 */
    uint8_t marks;
    /* These cover all the ranks that the writer has heard from. */
    bool runs_ahead; /* some rank has earlier calls under way */
    uint8_t error;
    uint8_t room; /* the least shared memory of any, in AVXPLUS_ROOM_UNIT */
} avxplus_header_t;

AVXPLUS_INLINE bool avxplus_agrees(const avxplus_header_t *a, const avxplus_header_t *b)
{
    return a->count == b->count && a->signature == b->signature
           && !((a->marks ^ b->marks) & AVXPLUS_LONG);
}

AVXPLUS_INLINE void avxplus_note_error(avxplus_header_t *own, avxplus_status_t error)
{
    if (error > own->error) {
        own->error = (uint8_t) error;
    }
}

/* Adds a peer's header to what this rank has heard. */
AVXPLUS_INLINE void avxplus_hear(avxplus_header_t *own, const avxplus_header_t *other)
{
    avxplus_status_t error = other->error;
    if (!avxplus_agrees(own, other)) {
        error = AVXPLUS_MISMATCH;
    }
    avxplus_note_error(own, error);
    if (other->room < own->room) {
        own->room = other->room;
    }
    own->runs_ahead |= other->runs_ahead;
}

#endif
