#include "store/base/compressor.h"

#include <zstd.h>
#include <zstd_errors.h>

enum { LEVEL = 1 };

struct contexts {
    struct contexts *next;
    ZSTD_CCtx *pack;
    ZSTD_DCtx *unpack;
};

static void contexts_destroy(struct contexts *contexts)
{
    ZSTD_freeCCtx(contexts->pack);
    ZSTD_freeDCtx(contexts->unpack);
    memory_free(contexts);
}

static struct contexts *contexts_create(struct budget *budget)
{
    struct contexts *contexts = memory_alloc(budget, sizeof *contexts);
    if (!contexts)
        return NULL;
    *contexts = (struct contexts){ .pack = ZSTD_createCCtx(), .unpack = ZSTD_createDCtx() };
    if (contexts->pack && contexts->unpack)
        return contexts;
    contexts_destroy(contexts);
    return NULL;
}

static struct contexts *borrow(struct compressor *compressor)
{
    pthread_mutex_lock(&compressor->lock);
    struct contexts *contexts = compressor->idle;
    if (contexts)
        compressor->idle = contexts->next;
    pthread_mutex_unlock(&compressor->lock);
    return contexts ? contexts : contexts_create(compressor->budget);
}

static void give_back(struct compressor *compressor, struct contexts *contexts)
{
    pthread_mutex_lock(&compressor->lock);
    contexts->next = compressor->idle;
    compressor->idle = contexts;
    pthread_mutex_unlock(&compressor->lock);
}

void compressor_init(struct compressor *compressor, struct budget *budget)
{
    *compressor = (struct compressor){ .budget = budget, .lock = PTHREAD_MUTEX_INITIALIZER };
}

void compressor_fini(struct compressor *compressor)
{
    while (compressor->idle)
        contexts_destroy(borrow(compressor));
}

int compressor_pack(struct compressor *compressor, const void *data, size_t size, void *frame,
                    size_t capacity, size_t *frame_bytes, struct error *err)
{
    struct contexts *contexts = borrow(compressor);
    if (!contexts)
        return error_memory(err);
    size_t result = ZSTD_compressCCtx(contexts->pack, frame, capacity, data, size, LEVEL);
    give_back(compressor, contexts);

    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return error_memory(err);
    *frame_bytes = ZSTD_isError(result) ? 0 : result;
    return 0;
}

int compressor_unpack(struct compressor *compressor, const void *frame, size_t frame_bytes,
                      void *data, size_t size, struct error *err)
{
    struct contexts *contexts = borrow(compressor);
    if (!contexts)
        return error_memory(err);
    size_t result = ZSTD_decompressDCtx(contexts->unpack, data, size, frame, frame_bytes);
    give_back(compressor, contexts);

    return result == size ? 0 : error_set(err, -EIO, "a zstd frame is malformed");
}
