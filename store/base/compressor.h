/* compressor.h: zstd, with its contexts kept for reuse. Any number of threads may use one. */
#pragma once

#include <pthread.h>

#include "store/base/error.h"
#include "store/base/memory.h"

struct compressor {
    struct budget *budget;
    pthread_mutex_t lock;
    struct contexts *idle; /* as many as were ever in use at once */
};

void compressor_init(struct compressor *compressor, struct budget *budget);
void compressor_fini(struct compressor *compressor);

/* Sets `*frame_bytes` to 0 if the frame does not fit in `capacity`. */
int compressor_pack(struct compressor *compressor, const void *data, size_t size, void *frame,
                    size_t capacity, size_t *frame_bytes, struct error *err) MUST_CHECK;

/* EIO unless the frame holds exactly `size` bytes. */
int compressor_unpack(struct compressor *compressor, const void *frame, size_t frame_bytes,
                      void *data, size_t size, struct error *err) MUST_CHECK;
