/* Decides who serves a call, and how. It looks only at what MPI requires all ranks to give alike,
 * so they all decide the same. */
#ifndef AVXPLUS_CORE_CHOOSE_H
#define AVXPLUS_CORE_CHOOSE_H

#include "ompi/avxplus/common/reasons.h"
#include "ompi/avxplus/core/job.h"
#include "ompi/avxplus/core/topology.h"

/* Calls of this form, from `from` to `to` bytes, are the host's. */
typedef struct {
    avxplus_kind_t kind;
    avxplus_mode_t mode;
    size_t from, to;
} avxplus_rule_t;

enum {
    AVXPLUS_MOST_WHOLE_BYTES = 256 << 10,
    /* Above this, calling a user's function for every rank in turn could cost more than a tree. */
    AVXPLUS_FLAT_USER_RANKS = 4
};

typedef struct {
    avxplus_reason_t obstacle; /* why the topology has no nodes */
    size_t whole_bytes;        /* 0 for the built-in limits */
    int rule_count;
    avxplus_rule_t *rules;
} avxplus_settings_t;

typedef struct {
    avxplus_kind_t kind;
    avxplus_mode_t mode;
    size_t count, size, partial_size;
    bool by_user;       /* a user's function combines */
    bool in_rank_order; /* it is not commutative */
    bool deterministic; /* the result depends on the order, and the order is promised */
    bool only_ours;     /* the host does not know the op */
} avxplus_question_t;

typedef struct {
    avxplus_reason_t reason;
    bool fixed, binary; /* as in avxplus_plan_key_t */
    int lanes;          /* 0 if the vector travels whole */
    size_t whole_bytes; /* the most that may, whatever the count */
} avxplus_choice_t;

/* The longest vector of a kernel's that goes whole. */
size_t avxplus_whole_bytes(avxplus_kind_t kind, const avxplus_topology_t *topology,
                           const avxplus_settings_t *settings);

avxplus_choice_t avxplus_choose(const avxplus_question_t *call, const avxplus_topology_t *topology,
                                const avxplus_settings_t *settings);

#endif
