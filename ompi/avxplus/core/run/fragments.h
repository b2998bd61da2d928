/* Sends and receives the messages of the whole plan.
 *
 * A post does not wait for its reader, so neither may the early message that stands in for it. That
 * goes in fragments which every transport sends without asking the receiver. */
#ifndef AVXPLUS_CORE_FRAGMENTS_H
#define AVXPLUS_CORE_FRAGMENTS_H

#include "ompi/avxplus/core/run/task.h"

/* Its data follows. The header's payload is the length of it all. */
typedef struct {
    uint64_t position;
    avxplus_header_t header;
} avxplus_message_t;

typedef struct {
    avxplus_message_t *message; /* NULL until it is expected */
    size_t expected;            /* the bytes of it that receives have been started for */
    avxplus_transfer_t transfer;
} avxplus_incoming_t;

typedef struct {
    const char *next, *end; /* what is still to be sent */
    avxplus_transfer_t transfer;
} avxplus_outgoing_t;

/* The bytes of a message's next fragment, if so many are left. */
static inline size_t avxplus_fragment_bytes(const avxplus_task_t *task, int rank, size_t left)
{
    enum { FRAGMENT_BYTES = 3968 };
    if (!task->is_early || left <= FRAGMENT_BYTES) {
        return left;
    }
    bool is_member = avxplus_member_of(avxplus_topology_of(task), rank) >= 0;
    return is_member ? FRAGMENT_BYTES : left;
}

/* Starts to receive into a message that has room for so much data. */
static inline void avxplus_expect(avxplus_task_t *task, int rank, avxplus_incoming_t *incoming,
                                  avxplus_message_t *message, size_t room)
{
    incoming->message = message;
    incoming->expected = avxplus_fragment_bytes(task, rank, sizeof *message + room);
    avxplus_receive(task, rank, message, incoming->expected, &incoming->transfer);
}

/* False until all fragments are there. */
static inline bool avxplus_receive_fragments(avxplus_task_t *task, int rank,
                                             avxplus_incoming_t *incoming)
{
    while (avxplus_has_ended(task, &incoming->transfer, 0)) {
        if (task->header.error >= AVXPLUS_LOST_MESSAGE
            || incoming->expected >= incoming->message->header.payload) {
            return true;
        }
        size_t left = incoming->message->header.payload - incoming->expected;
        size_t bytes = avxplus_fragment_bytes(task, rank, left);
        avxplus_receive(task, rank, (char *) incoming->message + incoming->expected, bytes,
                        &incoming->transfer);
        incoming->expected += bytes;
    }
    return false;
}

/* False until all fragments have left. */
static inline bool avxplus_send_fragments(avxplus_task_t *task, int rank,
                                          avxplus_outgoing_t *outgoing)
{
    while (avxplus_has_ended(task, &outgoing->transfer, 0)) {
        if (outgoing->next == outgoing->end) {
            return true;
        }
        size_t left = (size_t) (outgoing->end - outgoing->next);
        size_t bytes = avxplus_fragment_bytes(task, rank, left);
        avxplus_send(task, rank, outgoing->next, bytes, &outgoing->transfer);
        outgoing->next += bytes;
    }
    return false;
}

#endif
