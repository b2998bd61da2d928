/* Sends and receives the messages of the whole plan. */
#ifndef AVXPLUS_CORE_MESSAGES_H
#define AVXPLUS_CORE_MESSAGES_H

#include "ompi/avxplus/core/run/task.h"

/* Its data follows. The header's payload is the length of it all. */
typedef struct {
    uint64_t position;
    avxplus_header_t header;
} avxplus_message_t;

/* Starts as zeros. */
typedef struct {
    avxplus_message_t *message; /* NULL until it is expected, and once it is dropped */
    size_t expected;            /* the bytes of it that receives have been started for */
    bool is_acked;
    avxplus_transfer_t transfer;
} avxplus_incoming_t;

typedef struct {
    const char *next, *end; /* what is still to be sent */
    avxplus_transfer_t transfer;
} avxplus_outgoing_t;

/* Starts to receive a message with up to `room` bytes of data, unless that would need a probe. */
bool avxplus_expect_message(avxplus_task_t *task, int rank, avxplus_incoming_t *incoming,
                            size_t room);

/* False until the message is there, and the ack that it may ask for. After an error of
 * AVXPLUS_LOST_MESSAGE or worse, its bytes mean nothing. */
bool avxplus_receive_message(avxplus_task_t *task, int rank, avxplus_incoming_t *incoming,
                             size_t room);

/* Gives back the memory that the message has landed in. */
void avxplus_drop_message(avxplus_task_t *task, avxplus_incoming_t *incoming);

/* False until the message has left. */
bool avxplus_send_message(avxplus_task_t *task, int rank, avxplus_outgoing_t *outgoing);

#endif
