/* Segments of /dev/shm, for the engine's heaps and for MPIX_Alloc_shared. */
#ifndef AVXPLUS_SHMEM_H
#define AVXPLUS_SHMEM_H

#define AVXPLUS_COLL
#include "ompi/avxplus/plugin/host.h"

#include <stdint.h>
#include <unistd.h>

#include "opal/sys/atomic.h"
#include "opal/mca/shmem/base/base.h"

#define AVXPLUS_SHMEM_FOLDER "/dev/shm"

/* Starts as zeros. It is too large for a small stack. */
typedef struct {
    opal_shmem_ds_t descriptor;
    char *base;    /* on a page's edge; NULL unless this process has it mapped */
    bool has_file; /* which this process must unlink */
} avxplus_shmem_t;

typedef struct {
    char text[64];
} avxplus_shmem_path_t;

/* What a peer needs to attach a segment. */
typedef struct {
    _Alignas(8) char bytes[160];
} avxplus_shmem_name_t;

/* In bytes. Both are 0 if there is no such folder, and SIZE_MAX if it has no limit. */
typedef struct {
    size_t total, available;
} avxplus_shmem_space_t;

avxplus_shmem_space_t avxplus_shmem_space(void);

static inline size_t avxplus_shmem_page(void) { return (size_t) sysconf(_SC_PAGESIZE); }

/* The launcher is told to remove the file, in case the job dies while it has a name. That takes a
 * moment to arrive, so call this early. A path serves one segment at a time. */
void avxplus_shmem_choose_path(avxplus_shmem_path_t *path);

/* Makes and maps a segment of zeros that only this user can open. It takes up to two pages more
 * than `bytes`, and has none of its own yet. A failure leaves nothing behind. */
bool avxplus_shmem_create(avxplus_shmem_t *shmem, const avxplus_shmem_path_t *path, size_t bytes);

/* Gets the pages of a range, on this rank's NUMA node, and zeroes it. A store to a page that was
 * not reserved may raise SIGBUS. */
bool avxplus_shmem_reserve(char *first, size_t bytes);

avxplus_shmem_name_t avxplus_shmem_name(const avxplus_shmem_t *shmem);
/* Whether a peer's file is missing from this process's folder. */
bool avxplus_shmem_is_elsewhere(const avxplus_shmem_name_t *name);
bool avxplus_shmem_attach(avxplus_shmem_t *shmem, const avxplus_shmem_name_t *name);

/* After this no peer can attach. It does nothing a second time, or on a peer. */
void avxplus_shmem_unlink(avxplus_shmem_t *shmem);

/* Unlinks too. It does nothing to a segment that is not mapped. */
void avxplus_shmem_detach(avxplus_shmem_t *shmem);

#endif
