#include "ompi/avxplus/core/memory.h"

#include <stdlib.h>

#include "ompi/avxplus/core/reducer.h"

enum { POOL_BYTES = 4 << 20, MOST_SPARE_BYTES = 2 << 20, SCRATCH_OVERHEAD = 2 * AVXPLUS_LINE };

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

static size_t *remove_spare(avxplus_spares_t *spares, int index)
{
    assert(index < spares->count);
    size_t *block = spares->blocks[index];
    spares->count--;
    spares->bytes -= *block;
    for (int i = index; i < spares->count; i++) {
        spares->blocks[i] = spares->blocks[i + 1];
    }
    return block;
}

/* The newest block that fits and is not far too long, or NULL. */
static size_t *take_spare(avxplus_spares_t *spares, size_t bytes)
{
    size_t *block = NULL;
    pthread_mutex_lock(&spares->lock);
    for (int i = spares->count - 1; i >= 0 && !block; i--) {
        size_t size = *spares->blocks[i];
        if (size >= bytes && size / 4 <= bytes) {
            block = remove_spare(spares, i);
        }
    }
    pthread_mutex_unlock(&spares->lock);
    return block;
}

void *avxplus_try_scratch(avxplus_spares_t *spares, size_t bytes)
{
    size_t *block = take_spare(spares, bytes);
    if (block) {
        return scratch_in(block);
    }
    block = malloc(bytes + SCRATCH_OVERHEAD);
    if (!block) {
        return NULL;
    }
    *block = bytes;
    return scratch_in(block);
}

void *avxplus_get_scratch(avxplus_spares_t *spares, size_t bytes)
{
    void *scratch = avxplus_try_scratch(spares, bytes);
    if (scratch) {
        return scratch;
    }
    size_t *block = take_from_pool(bytes + SCRATCH_OVERHEAD);
    *block = SIZE_MAX; /* so that it is not kept */
    return scratch_in(block);
}

void avxplus_put_scratch(avxplus_spares_t *spares, void *scratch)
{
    size_t *block = ((size_t **) scratch)[-1];
    if (*block > MOST_SPARE_BYTES) {
        avxplus_free(block);
        return;
    }
    pthread_mutex_lock(&spares->lock);
    while (spares->count == AVXPLUS_MOST_SPARES || spares->bytes + *block > MOST_SPARE_BYTES) {
        free(remove_spare(spares, 0));
    }
    spares->blocks[spares->count] = block;
    spares->count++;
    spares->bytes += *block;
    pthread_mutex_unlock(&spares->lock);
}

void avxplus_free_spares(avxplus_spares_t *spares)
{
    pthread_mutex_lock(&spares->lock);
    while (spares->count > 0) {
        free(remove_spare(spares, spares->count - 1));
    }
    pthread_mutex_unlock(&spares->lock);
}
