/* yaml_out.h: writes one YAML mapping through libyaml, so that names stay text.
 *
 * `key` is NULL for an element of a list. A failure is kept for yaml_out_finish().
 */
#pragma once

#include <yaml.h>

#include "store/base/buffer.h"

enum yaml_out_shape { YAML_OUT_MAP, YAML_OUT_LIST, YAML_OUT_INLINE_MAP };

struct yaml_out {
    yaml_emitter_t emitter;
    struct buffer *buffer;
    uint64_t lists; /* a stack of bits, one for each open collection: is it a list? */
    bool failed;
};

void yaml_out_start(struct yaml_out *out, struct buffer *buffer);
int yaml_out_finish(struct yaml_out *out, struct error *err) MUST_CHECK;

void yaml_out_open(struct yaml_out *out, const char *key, enum yaml_out_shape shape);
void yaml_out_close(struct yaml_out *out);

/* Quoted wherever a reader could take it for a number, a date, a boolean or null. */
void yaml_out_text(struct yaml_out *out, const char *key, const char *text);
void yaml_out_integer(struct yaml_out *out, const char *key, uint64_t number);
/* `digits` spell a decimal number. */
void yaml_out_number(struct yaml_out *out, const char *key, const char *digits);
void yaml_out_real(struct yaml_out *out, const char *key, double number);
void yaml_out_boolean(struct yaml_out *out, const char *key, bool truth);
