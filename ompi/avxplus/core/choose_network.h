/* For choose.c: how a call goes between nodes. */
#ifndef AVXPLUS_CORE_CHOOSE_NETWORK_H
#define AVXPLUS_CORE_CHOOSE_NETWORK_H

#include "ompi/avxplus/core/choose.h"

enum {
    /* TCP sends so much without first asking the receiver. */
    AVXPLUS_MESSAGE_BYTES = 60 << 10,
    /* A round is one piece of every slice. */
    AVXPLUS_NETWORK_ROUND_BYTES = 2 << 20
};

static inline size_t avxplus_bytes_of(const avxplus_question_t *call)
{
    return call->args->count * call->reducer->size;
}

static inline size_t avxplus_partial_bytes_of(const avxplus_question_t *call)
{
    return call->args->count * call->reducer->partial_size;
}

static inline int avxplus_clamp(size_t wanted, int most)
{
    return (int) avxplus_larger(1, avxplus_smaller(wanted, (size_t) most));
}

static inline bool avxplus_has_even_blocks(const avxplus_question_t *call,
                                           const avxplus_topology_t *topology)
{
    return avxplus_scatters(call->args->kind)
           && avxplus_longest_window(call->args, topology->ranks)
                  <= 2 * call->args->count / (size_t) topology->ranks + 1;
}

/* For the whole plan. */
int avxplus_radix_across_nodes(const avxplus_question_t *call, const avxplus_topology_t *topology);

/* Whether the vector fits the messages of the choice's whole plan. */
bool avxplus_fits_whole(const avxplus_question_t *call, const avxplus_topology_t *topology,
                        const avxplus_choice_t *choice);

/* If the answer is no, the choice has its sliced plan. */
bool avxplus_goes_whole_across_nodes(const avxplus_question_t *call,
                                     const avxplus_topology_t *topology,
                                     const avxplus_settings_t *settings, avxplus_choice_t *choice);

#endif
