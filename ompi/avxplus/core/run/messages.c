#include "ompi/avxplus/core/run/messages.h"

/* A post does not wait for its reader, so neither may the early message that stands in for it. That
 * goes in fragments which every transport sends without asking the receiver. */
enum { FRAGMENT_BYTES = 3968 };

/* The bytes of a message's next fragment, if so many are left. */
static size_t fragment_bytes(const avxplus_task_t *task, int rank, size_t left)
{
    if (!task->is_early || left <= FRAGMENT_BYTES) {
        return left;
    }
    bool is_member = avxplus_member_of(avxplus_topology_of(task), rank) >= 0;
    return is_member ? FRAGMENT_BYTES : left;
}

/* The message's data is aligned as a line. */
static void receive_first_fragment(avxplus_task_t *task, int rank, avxplus_incoming_t *incoming,
                                   size_t room)
{
    char *scratch = avxplus_get_scratch(avxplus_spares_of(task), AVXPLUS_LINE + room);
    incoming->message = (avxplus_message_t *) (scratch + AVXPLUS_LINE) - 1;
    incoming->expected = fragment_bytes(task, rank, sizeof *incoming->message + room);
    avxplus_receive(task, rank, incoming->message, incoming->expected, &incoming->transfer);
}

bool avxplus_expect_message(avxplus_task_t *task, int rank, avxplus_incoming_t *incoming,
                            size_t room)
{
    assert(!incoming->message);
    if (!avxplus_reserve_receive_below(task->channel->comm, AVXPLUS_BLIND_RECEIVES)) {
        return false;
    }
    receive_first_fragment(task, rank, incoming, room);
    return true;
}

static bool receive_next_fragment(avxplus_task_t *task, int rank, avxplus_incoming_t *incoming)
{
    if (!avxplus_may_receive(task, rank)) {
        return false;
    }
    size_t left = incoming->message->header.payload - incoming->expected;
    size_t bytes = fragment_bytes(task, rank, left);
    avxplus_receive(task, rank, (char *) incoming->message + incoming->expected, bytes,
                    &incoming->transfer);
    incoming->expected += bytes;
    return true;
}

static bool receive_ack(avxplus_task_t *task, int rank, avxplus_incoming_t *incoming)
{
    avxplus_comm_t *comm = task->channel->comm;
    avxplus_label_t label = {task->ack_tag, 0};
    if (!avxplus_reserve_receive(comm, rank, label, avxplus_may_probe(task))) {
        return false;
    }
    avxplus_status_t status = avxplus_post_receive(comm, rank, label, NULL, 0, &incoming->transfer);
    avxplus_note_error(&task->header, status);
    incoming->is_acked = true;
    return true;
}

bool avxplus_receive_message(avxplus_task_t *task, int rank, avxplus_incoming_t *incoming,
                             size_t room)
{
    if (!incoming->message) {
        if (!avxplus_may_receive(task, rank)) {
            return false;
        }
        receive_first_fragment(task, rank, incoming, room);
    }
    const avxplus_header_t *header = &incoming->message->header;
    while (avxplus_has_arrived(task, &incoming->transfer, 0)) {
        if (task->header.error >= AVXPLUS_LOST_MESSAGE) {
            return true;
        }
        bool is_receiving;
        if (incoming->expected < header->payload) {
            is_receiving = receive_next_fragment(task, rank, incoming);
        } else if ((header->marks & AVXPLUS_WANTS_ACK) && !incoming->is_acked) {
            is_receiving = receive_ack(task, rank, incoming);
        } else {
            return true;
        }
        if (!is_receiving) {
            return false;
        }
    }
    return false;
}

void avxplus_drop_message(avxplus_task_t *task, avxplus_incoming_t *incoming)
{
    assert(!incoming->transfer);
    if (incoming->message) {
        avxplus_put_scratch(avxplus_spares_of(task),
                            (char *) (incoming->message + 1) - AVXPLUS_LINE);
        incoming->message = NULL;
    }
}

bool avxplus_send_message(avxplus_task_t *task, int rank, avxplus_outgoing_t *outgoing)
{
    while (avxplus_has_left(task, &outgoing->transfer)) {
        if (outgoing->next == outgoing->end) {
            return true;
        }
        size_t left = (size_t) (outgoing->end - outgoing->next);
        size_t bytes = fragment_bytes(task, rank, left);
        avxplus_send(task, rank, outgoing->next, bytes, &outgoing->transfer);
        outgoing->next += bytes;
    }
    return false;
}
