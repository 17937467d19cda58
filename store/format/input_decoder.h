/* input_decoder.h: the bytes of a file, cut anywhere, to the UTF-8 text that they hold. */
#pragma once

#include "store/base/memory.h"
#include "store/format/input.h"

/* A compressed file may expand to so many bytes, and so many more for each of its own. That is
 * beyond what gzip can reach, and what zstd reaches on anything but one row repeated. */
enum { INPUT_FREE_EXPANSION_BYTES = 256 << 20, INPUT_MAX_EXPANSION = 1100 };

struct input_decoder;

typedef int input_sink(void *context, const char *data, size_t size, struct error *err);

/* `encoding` is NULL for UTF-8, which is passed on unchecked. */
int input_decoder_create(enum input_compression compression, const char *encoding, input_sink *sink,
                         void *context, struct budget *budget, struct input_decoder **out,
                         struct error *err) MUST_CHECK;
void input_decoder_destroy(struct input_decoder *decoder);

/* Gives the sink all the text that these bytes complete. */
int input_decoder_write(struct input_decoder *decoder, const char *data, size_t size,
                        struct error *err) MUST_CHECK;

/* At the end of the file, gives the sink a letter that was held back in case an accent followed. */
int input_decoder_flush(struct input_decoder *decoder, struct error *err) MUST_CHECK;

/* EINVAL if the file cannot end here. Otherwise every checksum so far has been verified. */
int input_decoder_check_end(const struct input_decoder *decoder, struct error *err) MUST_CHECK;
