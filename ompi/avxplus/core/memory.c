#include "ompi/avxplus/core/memory.h"

#include <pthread.h>
#include <stdlib.h>

#include "ompi/avxplus/core/reducer.h"

enum { POOL_BYTES = 4 << 20, MOST_SPARE_BYTES = 1 << 20, SCRATCH_OVERHEAD = 2 * AVXPLUS_LINE };

/* The pool is a row of chunks, each of which starts with one of these. */
typedef struct {
    _Alignas(max_align_t) uint32_t units; /* of this size, itself included */
    bool is_taken;
} chunk_t;

enum { POOL_UNITS = POOL_BYTES / sizeof(chunk_t) };

/* Takes no page until malloc fails. */
static chunk_t pool[POOL_UNITS];
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_in_pool(const void *memory)
{
    return (uintptr_t) memory - (uintptr_t) pool < sizeof pool;
}

static void join_free_chunks(chunk_t *chunk)
{
    chunk_t *next = chunk + chunk->units;
    while (is_in_pool(next) && !next->is_taken) {
        chunk->units += next->units;
        next = chunk + chunk->units;
    }
}

static chunk_t *take_chunk(size_t units)
{
    if (!pool->units) {
        pool->units = POOL_UNITS;
    }
    for (chunk_t *chunk = pool; is_in_pool(chunk); chunk += chunk->units) {
        if (chunk->is_taken) {
            continue;
        }
        join_free_chunks(chunk);
        if (chunk->units > units) {
            chunk[units] = (chunk_t){chunk->units - (uint32_t) units, false};
        }
        if (chunk->units >= units) {
            *chunk = (chunk_t){(uint32_t) units, true};
            return chunk;
        }
    }
    return NULL;
}

static void *take_from_pool(size_t bytes)
{
    pthread_mutex_lock(&pool_lock);
    chunk_t *chunk = take_chunk(2 + bytes / sizeof *chunk);
    pthread_mutex_unlock(&pool_lock);
    if (!chunk) {
        avxplus_ports.stop_for_memory();
        abort();
    }
    return chunk + 1;
}

void *avxplus_malloc(size_t bytes)
{
    void *memory = malloc(bytes);
    if (memory) {
        return memory;
    }
    return take_from_pool(bytes);
}

void *avxplus_calloc(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory) {
        memory = take_from_pool(count * size);
        memset(memory, 0, count * size);
    }
    return memory;
}

void *avxplus_realloc(void *old, size_t old_bytes, size_t bytes)
{
    void *memory = avxplus_malloc(bytes);
    if (old) {
        memcpy(memory, old, avxplus_smaller(old_bytes, bytes));
        avxplus_free(old);
    }
    return memory;
}

void avxplus_free(void *memory)
{
    if (!is_in_pool(memory)) {
        free(memory);
        return;
    }
    chunk_t *chunk = (chunk_t *) memory - 1;
    pthread_mutex_lock(&pool_lock);
    assert(chunk->is_taken);
    chunk->is_taken = false;
    pthread_mutex_unlock(&pool_lock);
}

/* The word before the scratch leads back to its block. */
static void *scratch_in(size_t *block)
{
    size_t **scratch = avxplus_align_line(block + 2);
    scratch[-1] = block;
    return scratch;
}

void *avxplus_try_scratch(avxplus_spare_t *spare, size_t bytes)
{
    size_t *block = spare->block;
    if (block && *block >= bytes) {
        spare->block = NULL;
        return scratch_in(block);
    }
    block = malloc(bytes + SCRATCH_OVERHEAD);
    if (!block) {
        return NULL;
    }
    *block = bytes;
    return scratch_in(block);
}

void *avxplus_get_scratch(avxplus_spare_t *spare, size_t bytes)
{
    void *scratch = avxplus_try_scratch(spare, bytes);
    if (scratch) {
        return scratch;
    }
    size_t *block = take_from_pool(bytes + SCRATCH_OVERHEAD);
    *block = SIZE_MAX; /* so that it is not kept */
    return scratch_in(block);
}

void avxplus_put_scratch(avxplus_spare_t *spare, void *scratch)
{
    size_t *block = ((size_t **) scratch)[-1];
    if (*block <= MOST_SPARE_BYTES && (!spare->block || *block > *spare->block)) {
        size_t *smaller = spare->block;
        spare->block = block;
        block = smaller;
    }
    if (block) {
        avxplus_free(block);
    }
}
