/* Why a call did not go through shared memory. */
#ifndef AVXPLUS_REASONS_H
#define AVXPLUS_REASONS_H

typedef enum {
    AVXPLUS_OURS,
    AVXPLUS_FUSED_IS_OFF,
    AVXPLUS_FUSED_IS_OUTRANKED,
    AVXPLUS_NO_KERNELS,
    AVXPLUS_FAULT_TOLERANCE,
    AVXPLUS_ONE_RANK,
    AVXPLUS_INTERCOMMUNICATOR,
    AVXPLUS_TOO_MANY_RANKS,
    AVXPLUS_SEVERAL_JOBS,
    AVXPLUS_RANKS_DISAGREE,
    AVXPLUS_PINNED,
    AVXPLUS_LONG_USER_VECTOR,
    AVXPLUS_TUNED_AWAY,
    /* Such a call stays ours and sends messages, but for the blocking calls of two ranks. */
    AVXPLUS_ONE_RANK_A_NODE,
    AVXPLUS_EARLY_CALL,
    AVXPLUS_NO_SHARED_MEMORY,
    AVXPLUS_REASON_COUNT
} avxplus_reason_t;

/* The setting is the one that would change it, if any. */
typedef struct {
    const char *cause, *setting;
} avxplus_explanation_t;

static inline avxplus_explanation_t avxplus_explain(avxplus_reason_t reason)
{
    static const avxplus_explanation_t rows[AVXPLUS_REASON_COUNT] = {
        [AVXPLUS_OURS] = {"", ""},
        [AVXPLUS_FUSED_IS_OFF] = {"coll/fused is off", "coll"},
        [AVXPLUS_FUSED_IS_OUTRANKED] = {"coll/fused is outranked", "coll_fused_priority"},
        [AVXPLUS_NO_KERNELS] = {"our kernels are outranked", "op_avx_priority"},
        [AVXPLUS_FAULT_TOLERANCE] = {"fault tolerance is on", "mpi_ft_enable"},
        [AVXPLUS_ONE_RANK] = {"one rank", ""},
        [AVXPLUS_INTERCOMMUNICATOR] = {"an intercommunicator", ""},
        [AVXPLUS_TOO_MANY_RANKS] = {"too many ranks", "coll_fused_max_ranks"},
        [AVXPLUS_SEVERAL_JOBS] = {"ranks of several jobs", ""},
        [AVXPLUS_RANKS_DISAGREE] = {"the ranks differ in avxplus or its settings", ""},
        [AVXPLUS_ONE_RANK_A_NODE] = {"one rank on each node", ""},
        [AVXPLUS_PINNED] = {"coll/tuned is told which algorithm to use",
                            "coll_tuned_use_dynamic_rules"},
        [AVXPLUS_EARLY_CALL] = {"among the first calls", ""},
        [AVXPLUS_LONG_USER_VECTOR] = {"a user's op on over 8 KiB", ""},
        [AVXPLUS_TUNED_AWAY] = {"tuned to the host", "coll_fused_host_calls"},
        [AVXPLUS_NO_SHARED_MEMORY] = {"no shared memory", "coll_fused_memory"}};
    return rows[reason];
}

#endif
