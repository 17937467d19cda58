/* nested.c: the first leaf under a field says what the field holds in this row. Every leaf's levels
 * are then checked against that, so leaves that disagree are never mixed into a wrong value. */
#include "store/format/parquet/nested.h"

#include "store/format/json_write.h"
#include "store/vector/vector.h"

/* Short, as a struct may have thousands of leaves. */
enum { RUN_ENTRIES = 128 };

struct leaf_queue {
    struct leaf_reader *reader;
    struct leaf_run run;
    size_t next, next_value;
    struct arena arena;
    uint32_t definitions[RUN_ENTRIES], repetitions[RUN_ENTRIES];
    int128 values[RUN_ENTRIES];
};

struct nested_reader {
    const struct field *field;
    struct buffer row, key;
    struct arena scratch;
    struct leaf_queue queues[];
};

struct levels {
    uint32_t repetition, definition;
};

/* The repetition level after the last entry. */
#define AT_END UINT32_MAX

int nested_reader_create(const struct field *field, struct leaf_reader *readers,
                         struct budget *budget, struct nested_reader **out, struct error *err)
{
    struct nested_reader *reader =
        memory_zalloc(budget, sizeof *reader + field->leaf_count * sizeof *reader->queues);
    if (!reader)
        return error_memory(err);

    reader->field = field;
    buffer_init(&reader->row, budget);
    buffer_init(&reader->key, budget);
    arena_init(&reader->scratch, budget);
    for (size_t i = 0; i < field->leaf_count; i++) {
        reader->queues[i].reader = &readers[i];
        arena_init(&reader->queues[i].arena, budget);
    }
    *out = reader;
    return 0;
}

void nested_reader_destroy(struct nested_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->field->leaf_count; i++)
        arena_fini(&reader->queues[i].arena);
    arena_fini(&reader->scratch);
    buffer_fini(&reader->key);
    buffer_fini(&reader->row);
    memory_free(reader);
}

static struct leaf_queue *first_queue(struct nested_reader *reader, const struct field *field)
{
    return &reader->queues[field->first_leaf - reader->field->first_leaf];
}

static int peek(struct leaf_queue *queue, struct levels *out, struct error *err)
{
    struct leaf_run *run = &queue->run;

    if (queue->next == run->count) {
        *run = (struct leaf_run){ RUN_ENTRIES, 0, queue->definitions, queue->repetitions,
                                  queue->values };
        queue->next = queue->next_value = 0;
        arena_reset(&queue->arena);
        TRY(leaf_reader_get(queue->reader, run, &queue->arena, err));
    }
    out->repetition = run->count ? queue->repetitions[queue->next] : AT_END;
    out->definition = run->value_count == run->count ? queue->reader->leaf->max_definition
                                                     : queue->definitions[queue->next];
    return 0;
}

static int refuse_levels(const struct leaf_queue *queue, struct error *err)
{
    error_format(err, -EINVAL, "the levels do not describe whole rows");
    return leaf_reader_blame(queue->reader, err);
}

static int take(struct leaf_queue *queue, struct levels expected, struct error *err)
{
    struct levels levels;

    TRY(peek(queue, &levels, err));
    if (levels.repetition != expected.repetition || levels.definition != expected.definition)
        return refuse_levels(queue, err);
    queue->next++;
    return 0;
}

static int write_leaf(struct nested_reader *reader, const struct field *field, uint32_t repetition,
                      struct error *err)
{
    struct leaf_queue *queue = first_queue(reader, field);
    const struct leaf *leaf = queue->reader->leaf;
    struct vector values = { type_lane(leaf->type), FORM_FLAT, queue->values };

    TRY(take(queue, (struct levels){ repetition, field->definition }, err));
    struct value value = vector_value(&values, queue->next_value++);
    if (leaf->stored.logical == LOGICAL_DECIMAL && values.lane == LANE_TEXT)
        buffer_append(&reader->row, value.text.data, value.text.size);
    else
        TRY(json_append_value(&reader->row, leaf->type, &value, &reader->scratch, err));
    return 0;
}

/* Makes a string of the JSON from `start` on, unless it is one. */
static int make_key(struct nested_reader *reader, size_t start, struct error *err)
{
    struct buffer *row = &reader->row, *key = &reader->key;

    TRY(buffer_check(row, err));
    if (row->data[start] == '"')
        return 0;
    key->size = 0;
    json_append_string(key, (struct text){ row->data + start, row->size - start });
    row->size = start;
    buffer_append(row, key->data, key->size);
    return buffer_check(key, err);
}

static int write_field(struct nested_reader *reader, const struct field *field, uint32_t repetition,
                       struct error *err);

static int write_value(struct nested_reader *reader, const struct field *field, uint32_t repetition,
                       struct error *err)
{
    struct buffer *row = &reader->row;
    size_t start = row->size;

    switch (field->shape) {
    case SHAPE_LEAF:
        return write_leaf(reader, field, repetition, err);
    case SHAPE_WRAPPER:
        return write_field(reader, field->children, repetition, err);
    case SHAPE_ENTRY:
        TRY(write_field(reader, &field->children[0], repetition, err));
        TRY(make_key(reader, start, err));
        buffer_puts(row, ":");
        return write_field(reader, &field->children[1], repetition, err);
    default:
        for (size_t i = 0; i < field->child_count; i++) {
            const char *name = field->children[i].name;
            buffer_puts(row, i ? "," : "{");
            json_append_string(row, (struct text){ name, strlen(name) });
            buffer_puts(row, ":");
            TRY(write_field(reader, &field->children[i], repetition, err));
        }
        buffer_puts(row, "}");
        return 0;
    }
}

static int check_size(struct nested_reader *reader, struct error *err)
{
    if (reader->row.size <= TEXT_MAX_BYTES)
        return buffer_check(&reader->row, err);
    error_format(err, -EINVAL, "a value is longer than %d MB as JSON", TEXT_MAX_BYTES >> 20);
    return leaf_reader_blame(reader->queues->reader, err);
}

static int write_field(struct nested_reader *reader, const struct field *field, uint32_t repetition,
                       struct error *err)
{
    struct leaf_queue *queues = first_queue(reader, field);
    bool is_repeated = field->repetition == REPETITION_REPEATED,
         is_map = field->shape == SHAPE_ENTRY;
    struct levels levels;

    TRY(peek(queues, &levels, err));
    if (field->repetition != REPETITION_REQUIRED && levels.definition < field->definition) {
        for (size_t i = 0; i < field->leaf_count; i++)
            TRY(take(&queues[i], (struct levels){ repetition, field->definition - 1 }, err));
        buffer_puts(&reader->row, !is_repeated ? "null" : is_map ? "{}" : "[]");
        return 0;
    }
    if (!is_repeated)
        return write_value(reader, field, repetition, err);

    const char *before = is_map ? "{" : "[";
    do {
        buffer_puts(&reader->row, before);
        TRY(write_value(reader, field, repetition, err));
        TRY(check_size(reader, err));
        TRY(peek(queues, &levels, err));
        before = ",";
        repetition = field->repeats;
    } while (levels.repetition == repetition);
    buffer_puts(&reader->row, is_map ? "}" : "]");
    return 0;
}

int nested_reader_next(struct nested_reader *reader, struct text *out, struct error *err)
{
    struct buffer *row = &reader->row;

    row->size = 0;
    arena_reset(&reader->scratch);
    TRY(write_field(reader, reader->field, 0, err));
    TRY(check_size(reader, err));
    *out = *row->data == 'n' ? text_empty : (struct text){ row->data, row->size };
    if (parquet_spend(reader->queues->reader->pages.file, row->size, err))
        return leaf_reader_blame(reader->queues->reader, err);
    return 0;
}

int nested_reader_finish(struct nested_reader *reader, struct error *err)
{
    for (size_t i = 0; i < reader->field->leaf_count; i++) {
        struct levels levels;
        TRY(peek(&reader->queues[i], &levels, err));
        if (levels.repetition != AT_END)
            return refuse_levels(&reader->queues[i], err);
    }
    return 0;
}
