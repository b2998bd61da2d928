/* All that the engine needs from outside. host/ provides it from Open MPI, and test/sim from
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
    AVXPLUS_AWAITS_MEMORY, /* a peer's store to shared memory */
    AVXPLUS_AWAITS_MESSAGE,
    AVXPLUS_NO_MEMORY,
    AVXPLUS_BAD_BUFFER,
    AVXPLUS_MISMATCH,
    AVXPLUS_LOST_MESSAGE
} avxplus_status_t;

static inline bool avxplus_waits(avxplus_status_t status)
{
    return status == AVXPLUS_AWAITS_MEMORY || status == AVXPLUS_AWAITS_MESSAGE;
}

/* One rank's end of a communicator. An intercommunicator's remote ranks follow its local ones. */
typedef struct avxplus_port avxplus_port_t;
struct avxplus_heap;

/* Point-to-point. Messages of one sender and tag arrive in order. NULL is a finished transfer. */
typedef void *avxplus_transfer_t;
avxplus_status_t avxplus_send(avxplus_port_t *port, int rank, int tag, const void *data,
                              size_t bytes, avxplus_transfer_t *transfer);
avxplus_status_t avxplus_receive(avxplus_port_t *port, int rank, int tag, void *data, size_t room,
                                 avxplus_transfer_t *transfer);
avxplus_status_t avxplus_test(avxplus_transfer_t *transfer);

/* Each process has one segment, which a peer attaches once. */
typedef struct {
    _Alignas(8) char bytes[160];
} avxplus_segment_name_t;

void avxplus_name_segment(avxplus_port_t *port, avxplus_segment_name_t *name);
bool avxplus_attach(avxplus_port_t *port, int rank, const avxplus_segment_name_t *name);
/* After both sides are known to have attached. From then on, avxplus_segment_of finds it. */
void avxplus_befriend(avxplus_port_t *port, int rank);
char *avxplus_segment_of(avxplus_port_t *port, int rank);

/* Gets the pages of part of this process's segment. A store to any other page may be fatal. */
bool avxplus_reserve(struct avxplus_heap *heap, size_t offset, size_t bytes);
void avxplus_lock(struct avxplus_heap *heap);
void avxplus_unlock(struct avxplus_heap *heap);

/* Whether the communicator's ranks on this node can all reach a user's buffer, and where one of
 * theirs is in this process. */
bool avxplus_is_shared(avxplus_port_t *port, const void *buffer, size_t bytes);
const char *avxplus_reach(avxplus_port_t *port, int rank, uintptr_t address);

/* A blocking call's pause before it looks again. */
void avxplus_idle(avxplus_status_t awaited, unsigned looks);

extern bool avxplus_taking_lines_pays;

typedef _Atomic uint64_t avxplus_flag_t;

#ifdef AVXPLUS_SIM
/* Comes before every access that may be to shared memory. */
void avxplus_touch(const void *address, size_t bytes, bool write);
#else
static inline void avxplus_touch(const void *address, size_t bytes, bool write) {}
#endif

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

/* Zen 3's string copy is several times slower if, within a page, the target lies just past the
 * source. The C library does not use it for short pieces. */
static inline void avxplus_copy(void *to, const void *from, size_t bytes)
{
    enum { PAGE = 4096, NEAR = 64, SHORT = 2048 };
    avxplus_touch(from, bytes, false);
    avxplus_touch(to, bytes, true);
    for (; bytes > SHORT && ((uintptr_t) to - (uintptr_t) from - 1) % PAGE < NEAR; bytes -= SHORT) {
        size_t piece = SHORT;
        __asm__("" : "+r"(piece)); /* or the compiler would put a string copy here */
        to = (char *) memcpy(to, from, piece) + piece;
        from = (const char *) from + piece;
    }
    memcpy(to, from, bytes); /* NOLINT(clang-analyzer-core.NonNullParamChecker) */
}

/* For the only reader of a peer's bytes. An AMD core is several times quicker to take back a line
 * that another core has written than one that it has only read. This changes no value. */
static inline void avxplus_take_lines(const char *read, size_t bytes)
{
    enum { LINE = 64 };
    if (avxplus_taking_lines_pays) {
        avxplus_touch(read, bytes, true);
        for (size_t i = 0; i < bytes; i += LINE) {
            ((volatile char *) read)[i] = read[i];
        }
    }
}

#endif
