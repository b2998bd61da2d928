/* Decides who serves a call, and by which algorithm. It looks only at what all ranks have alike, so
 * they all decide the same. */
#ifndef AVXPLUS_CORE_CHOOSE_H
#define AVXPLUS_CORE_CHOOSE_H

#include "ompi/avxplus/common/reasons.h"
#include "ompi/avxplus/core/plan_key.h"
#include "ompi/avxplus/core/reducer.h"
#include "ompi/avxplus/core/topology.h"

/* Calls of this kind and form, from `from` to `to` bytes, are the host's. */
typedef struct {
    avxplus_kind_t kind;
    avxplus_form_t form;
    size_t from, to;
} avxplus_rule_t;

enum {
    AVXPLUS_MOST_WHOLE_BYTES = 256 << 10,
    /* On fast and slow fabrics alike, a message's way takes about as long as so many bytes take to
     * pass a port. */
    AVXPLUS_USUAL_LATENCY = 25000
};

typedef struct {
    avxplus_reason_t obstacle; /* to every call that the host can serve */
    unsigned pinned_kinds;     /* a bit for each whose blocking algorithm the user has named */
    bool is_unshared;          /* a blocking call has found no shared memory */
    size_t whole_bytes;        /* 0 for the built-in limits */
    size_t latency;            /* 0 for the usual */
    int rule_count;
    avxplus_rule_t *rules;
    const char *algorithm; /* NULL, or the one that long calls between nodes take if they can */
} avxplus_settings_t;

typedef struct {
    const avxplus_args_t *args;
    const avxplus_reducer_t *reducer;
    avxplus_form_t form;
    bool deterministic; /* the result depends on the order, and the order is promised */
    bool only_ours;     /* the host does not know the op */
} avxplus_question_t;

typedef struct {
    avxplus_reason_t reason;
    /* Every call follows the first plan. A long vector then follows the second, or goes uncut if it
     * is for a user's function. */
    bool is_long;
    avxplus_plan_key_t whole_key, sliced_key;
    size_t room;        /* the most data that a message of the whole plan can have, on any rank */
    size_t piece_bytes; /* of a slice */
    size_t least_piece_bytes; /* rather than fall below this, pieces get longer than that */
    /* Blocking calls that differ only in their counts, up to this many bytes of partial results,
     * get this same answer, and can be left to avxplus_run_flat. */
    size_t flat_bytes;
} avxplus_choice_t;

void avxplus_choose(const avxplus_question_t *call, const avxplus_topology_t *topology,
                    const avxplus_settings_t *settings, avxplus_choice_t *choice);

/* Into how many equal pieces a slice is cut. The lengths are in any one unit. */
static inline size_t avxplus_count_pieces(size_t slice, size_t piece, size_t least_piece)
{
    size_t pieces = avxplus_divide_up(slice, piece);
    if (least_piece) {
        pieces = avxplus_smaller(pieces, slice / least_piece);
    }
    return avxplus_larger(pieces, 1);
}

bool avxplus_is_algorithm(const char *name);

/* For a node that has no shared memory. Neither changes a result. */
avxplus_plan_key_t avxplus_whole_key_by_messages(const avxplus_topology_t *topology,
                                                 const avxplus_choice_t *choice);
void avxplus_slice_by_messages(const avxplus_topology_t *topology, avxplus_choice_t *choice);

/* Whether the chooser gives the host every call that asks for nothing of ours. */
static inline bool avxplus_declines_all(const avxplus_settings_t *settings)
{
    return settings->obstacle != AVXPLUS_OURS;
}

/* Why the host gets every such call of one kind and form; AVXPLUS_OURS if it does not. */
avxplus_reason_t avxplus_reason_to_decline(avxplus_kind_t kind, avxplus_form_t form,
                                           const avxplus_topology_t *topology,
                                           const avxplus_settings_t *settings);

/* The kinds and forms that have such a reason, as bits. */
unsigned avxplus_declined_calls(const avxplus_topology_t *topology,
                                const avxplus_settings_t *settings);

static inline unsigned avxplus_bit_of(avxplus_kind_t kind, avxplus_form_t form)
{
    return 1U << (form * AVXPLUS_KIND_COUNT + kind);
}

#endif
