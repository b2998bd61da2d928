/* On an intercommunicator, each group reduces to its rank 0, which sends the total across. */
#include "ompi/avxplus/core/plans/builder.h"

static avxplus_group_t local_group(const avxplus_builder_t *builder)
{
    return (avxplus_group_t){.first = 0, .count = builder->topology->ranks};
}

/* The remote ranks follow the local ones. */
static int remote_leader(const avxplus_builder_t *builder) { return builder->topology->ranks; }

static void send_total(avxplus_builder_t *builder, int receiver)
{
    int total = avxplus_reduce_group(builder, local_group(builder), 0);
    if (total != AVXPLUS_NONE) {
        total = avxplus_finish(builder, total);
        avxplus_add_send(builder, total, receiver, builder->slices);
    }
}

/* Ranks other than `receiver` get AVXPLUS_NONE. */
static int receive_total(avxplus_builder_t *builder, int receiver)
{
    if (builder->topology->rank != receiver) {
        builder->stage++;
        return AVXPLUS_NONE;
    }
    int total =
        avxplus_add_receive(builder, remote_leader(builder), builder->slices, AVXPLUS_FINAL);
    builder->stage++;
    return avxplus_add_copy(builder, total);
}

static int build(avxplus_builder_t *builder)
{
    if (builder->key.kind == AVXPLUS_REDUCE) {
        int root = builder->key.root;
        if (root >= remote_leader(builder)) {
            send_total(builder, root);
        }
        return receive_total(builder, root);
    }
    send_total(builder, remote_leader(builder));
    int total = receive_total(builder, 0);
    return avxplus_broadcast(builder, local_group(builder), 0, total, AVXPLUS_FINAL);
}

const avxplus_algorithm_t avxplus_across = {.name = "across", .build = build};
