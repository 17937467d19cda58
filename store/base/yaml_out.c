#include "store/base/yaml_out.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static int write_bytes(void *context, unsigned char *data, size_t size)
{
    struct buffer *buffer = context;

    buffer_append(buffer, data, size);
    return !buffer->failed;
}

/* `made` is what the event's initialiser returned. The event is used up either way. */
static void emit(struct yaml_out *out, yaml_event_t *event, int made)
{
    if (made && out->failed)
        yaml_event_delete(event);
    else if (!made || !yaml_emitter_emit(&out->emitter, event))
        out->failed = true;
}

static void emit_scalar(struct yaml_out *out, const char *text, yaml_scalar_style_t style)
{
    yaml_event_t event;

    emit(out, &event,
         yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text,
                                      (int)strlen(text), 1, 1, style));
}

/* libyaml quotes what would break the syntax, but not what a reader would give another type. All
 * such scalars start with a digit or punctuation, or are one of a few words. */
static bool reads_as_text(const char *text)
{
    static const char *const words[] = {
        "y", "n", "yes", "no", "on", "off", "true", "false", "null"
    };

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return false;
    return isalpha((unsigned char)text[0]) || text[0] & 0x80;
}

static void emit_text(struct yaml_out *out, const char *text)
{
    emit_scalar(out, text,
                reads_as_text(text) ? YAML_ANY_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

static void emit_key(struct yaml_out *out, const char *key)
{
    if (key)
        emit_text(out, key);
}

void yaml_out_start(struct yaml_out *out, struct buffer *buffer)
{
    yaml_event_t event;

    *out = (struct yaml_out){ .buffer = buffer };
    out->failed = !yaml_emitter_initialize(&out->emitter);
    yaml_emitter_set_output(&out->emitter, write_bytes, buffer);
    yaml_emitter_set_unicode(&out->emitter, 1);
    yaml_emitter_set_width(&out->emitter, -1);
    emit(out, &event, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING));
    emit(out, &event, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1));
    yaml_out_open(out, NULL, YAML_OUT_MAP);
}

int yaml_out_finish(struct yaml_out *out, struct error *err)
{
    yaml_event_t event;

    yaml_out_close(out);
    emit(out, &event, yaml_document_end_event_initialize(&event, 1));
    emit(out, &event, yaml_stream_end_event_initialize(&event));
    yaml_emitter_delete(&out->emitter);
    TRY(buffer_check(out->buffer, err));
    return out->failed ? error_set(err, -EINVAL, "cannot write YAML: text is not UTF-8") : 0;
}

void yaml_out_open(struct yaml_out *out, const char *key, enum yaml_out_shape shape)
{
    yaml_mapping_style_t style =
        shape == YAML_OUT_MAP ? YAML_BLOCK_MAPPING_STYLE : YAML_FLOW_MAPPING_STYLE;
    yaml_event_t event;

    emit_key(out, key);
    out->lists = out->lists << 1 | (shape == YAML_OUT_LIST);
    if (shape == YAML_OUT_LIST)
        emit(
            out, &event,
            yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE));
    else
        emit(out, &event, yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, style));
}

void yaml_out_close(struct yaml_out *out)
{
    yaml_event_t event;

    if (out->lists & 1)
        emit(out, &event, yaml_sequence_end_event_initialize(&event));
    else
        emit(out, &event, yaml_mapping_end_event_initialize(&event));
    out->lists >>= 1;
}

void yaml_out_text(struct yaml_out *out, const char *key, const char *text)
{
    emit_key(out, key);
    emit_text(out, text);
}

static void emit_plain(struct yaml_out *out, const char *key, const char *text)
{
    emit_key(out, key);
    emit_scalar(out, text, YAML_PLAIN_SCALAR_STYLE);
}

void yaml_out_integer(struct yaml_out *out, const char *key, uint64_t number)
{
    char text[32];

    snprintf(text, sizeof text, "%" PRIu64, number);
    emit_plain(out, key, text);
}

void yaml_out_number(struct yaml_out *out, const char *key, const char *digits)
{
    emit_plain(out, key, digits);
}

void yaml_out_real(struct yaml_out *out, const char *key, double number)
{
    char text[32];

    snprintf(text, sizeof text, "%.3f", number);
    emit_plain(out, key, text);
}

void yaml_out_boolean(struct yaml_out *out, const char *key, bool truth)
{
    emit_plain(out, key, truth ? "true" : "false");
}
