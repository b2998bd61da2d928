/* All that the engine needs from outside. host/ fills the table from Open MPI, and test/sim from
 * make-believe ranks. */
#ifndef AVXPLUS_CORE_PORTS_H
#define AVXPLUS_CORE_PORTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define AVXPLUS_INLINE static inline __attribute__((always_inline))

/* What a resumable function answers. The errors are ordered: of two, the later is reported. */
typedef enum {
    AVXPLUS_DONE,
    AVXPLUS_AWAITS_RANK,  /* to arrive at the call, as seen in shared memory */
    AVXPLUS_AWAITS_PIECE, /* in shared memory, from a rank that has arrived */
    AVXPLUS_AWAITS_MESSAGE,
    AVXPLUS_ABANDONED, /* some rank gave the call up halfway */
    AVXPLUS_NO_MEMORY,
    AVXPLUS_BAD_BUFFER,
    AVXPLUS_MISMATCH,
    AVXPLUS_LOST_MESSAGE,
    AVXPLUS_PEER_FAILED,
    AVXPLUS_REVOKED
} avxplus_status_t;

static inline bool avxplus_waits(avxplus_status_t status)
{
    return status != AVXPLUS_DONE && status <= AVXPLUS_AWAITS_MESSAGE;
}

/* One rank's end of a communicator. An intercommunicator's remote ranks follow its local ones. */
typedef struct avxplus_port avxplus_port_t;
struct avxplus_heap;
struct avxplus_plan_key;

/* A send or a receive under way. NULL is a finished one. */
typedef void *avxplus_transfer_t;

/* Tags of the engine's own, beside those of the calls. Open MPI uses none from -2 to -6. */
enum {
    AVXPLUS_ROSTER_TAG = -2,
    AVXPLUS_BLOCKING_ACK_TAG = -3,
    AVXPLUS_FIRST_LINK_TAG = -6 /* and the next two */
};

/* A message meets a receive with the same label. Those of one sender and label arrive in order,
 * unless the communicator lets messages overtake. There a serial tells them apart; else it is 0. */
typedef struct {
    int tag;
    uint32_t serial;
} avxplus_label_t;

/* Its holders are a channel, and each of that channel's acks that is still due. The last frees
 * it. */
typedef struct {
    atomic_int holders;
} avxplus_acks_t;

void avxplus_drop_acks(avxplus_acks_t *acks);

/* A segment's memory is reserved in steps of this. Where real pages are larger, reserving some of
 * one gets all of it. */
enum { AVXPLUS_PAGE = 4096 };

/* Each process has one segment, which a peer attaches once. */
typedef struct {
    _Alignas(8) char bytes[160];
} avxplus_segment_name_t;

typedef struct {
    avxplus_status_t (*send)(avxplus_port_t *port, int rank, avxplus_label_t label,
                             const void *data, size_t bytes, avxplus_transfer_t *transfer);
    avxplus_status_t (*receive)(avxplus_port_t *port, int rank, avxplus_label_t label, void *data,
                                size_t room, avxplus_transfer_t *transfer);
    /* Whether a receive would find its message, or an error, at once. */
    bool (*probe)(avxplus_port_t *port, int rank, avxplus_label_t label);
    /* A message of fewer than `least` bytes means AVXPLUS_ABANDONED. */
    avxplus_status_t (*test)(avxplus_transfer_t *transfer, size_t least);
    /* Sends an empty message, and calls avxplus_drop_acks once that has been received. It needs
     * no later call, since there may be none. */
    void (*request_ack)(avxplus_port_t *port, int rank, int tag, avxplus_acks_t *acks);

    /* Makes avxplus_link_comm be called in the background, until it stops waiting. */
    void (*start_link)(avxplus_port_t *port);
    void (*name_segment)(avxplus_port_t *port, avxplus_segment_name_t *name);
    bool (*attach)(avxplus_port_t *port, int rank, const avxplus_segment_name_t *name);
    /* Called once both sides are known to have attached. From then on, segment_of finds it. */
    void (*confirm_attached)(avxplus_port_t *port, int rank);
    char *(*segment_of)(avxplus_port_t *port, int rank);

    /* Gets the pages of a range of this process's segment. A store to any other page may be
     * fatal. */
    bool (*reserve)(struct avxplus_heap *heap, size_t offset, size_t bytes);
    void (*lock)(struct avxplus_heap *heap);
    void (*unlock)(struct avxplus_heap *heap);

    /* Whether the communicator's ranks on this node can all reach a user's buffer, and where one of
     * theirs is in this process. */
    bool (*is_shared)(avxplus_port_t *port, const void *buffer, size_t bytes);
    const char *(*reach)(avxplus_port_t *port, int rank, uintptr_t address);

    /* A blocking call's pause before it looks again. */
    void (*idle)(avxplus_status_t awaited, unsigned looks);

    /* Ends the job, when a rank has no memory even to tell the others of that. */
    void (*stop_for_memory)(void);

    bool dirtying_lines_pays;
    /* A memory checker sees only this process's stores, so no line may hold both its data and,
     * later, a peer's. */
    bool is_under_checker;
#ifdef AVXPLUS_SIM
    void (*touch)(const void *address, size_t bytes, bool write);
    void (*check_plan)(avxplus_port_t *port, const struct avxplus_plan_key *key);
#endif
} avxplus_ports_t;

/* Filled in before the engine's first use. */
extern avxplus_ports_t avxplus_ports __attribute__((visibility("hidden")));

typedef _Atomic uint64_t avxplus_flag_t;

/* Comes before every access that may be to shared memory. */
static inline void avxplus_touch(const void *address, size_t bytes, bool write)
{
#ifdef AVXPLUS_SIM
    avxplus_ports.touch(address, bytes, write);
#endif
}

static inline uint64_t avxplus_read(avxplus_flag_t *flag)
{
    avxplus_touch(flag, sizeof *flag, false);
    return atomic_load_explicit(flag, memory_order_acquire);
}

static inline void avxplus_announce(avxplus_flag_t *flag, uint64_t value)
{
    avxplus_touch(flag, sizeof *flag, true);
    atomic_store_explicit(flag, value, memory_order_release);
}

/* Starts to take a line back from its readers. Compilers emit x86's hint only with a flag, though
 * a CPU that lacks it skips it. */
static inline void avxplus_prepare_to_write(const void *line)
{
#ifdef __x86_64__
    __asm__("prefetchw %0" : : "m"(*(const char *) line));
#else
    __builtin_prefetch(line, 1);
#endif
}

static inline bool avxplus_lies_just_past(const void *to, const void *from)
{
    enum { PAGE = 4096, NEAR = 64 };
    return ((uintptr_t) to - (uintptr_t) from - 1) % PAGE < NEAR;
}

/* Zen 3's string copy is several times slower if, within a page, the target lies just past the
 * source. The C library does not use it for short pieces. */
static inline void avxplus_copy(void *to, const void *from, size_t bytes)
{
    enum { SHORT = 2048 };
    avxplus_touch(from, bytes, false);
    avxplus_touch(to, bytes, true);
    while (bytes > SHORT && avxplus_lies_just_past(to, from)) {
        size_t piece = SHORT;
        __asm__("" : "+r"(piece)); /* or the compiler would put a string copy here */
        memcpy(to, from, piece);
        to = (char *) to + piece;
        from = (const char *) from + piece;
        bytes -= SHORT;
    }
    memcpy(to, from, bytes); /* NOLINT(clang-analyzer-core.NonNullParamChecker) */
}

/* The only reader of a peer's bytes may store to their lines. An AMD core is several times quicker
 * to take back a line that another core has written than one that it has only read. This changes no
 * value. */
static inline void avxplus_dirty_lines(const char *read, size_t bytes)
{
    enum { LINE = 64 };
    if (avxplus_ports.dirtying_lines_pays) {
        avxplus_touch(read, bytes, true);
        for (size_t i = 0; i < bytes; i += LINE) {
            ((volatile char *) read)[i] = read[i];
        }
    }
}

#endif
