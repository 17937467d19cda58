#include "store/format/parquet/file.h"

#include "store/format/parquet/fields.h"

/* A column of one repeated value can honestly shrink some ten thousand times. */
#define EXPANSION_FREE_BYTES (UINT64_C(1) << 30)
enum { EXPANSION_MAX_RATIO = 100000, TRAILER_BYTES = sizeof(uint32_t) + PARQUET_MAGIC_BYTES };

struct footer_reader {
    struct parquet_file *file;
    struct arena *arena;
    struct cursor in;
    const char *start;
    bool is_encrypted;
    bool marks_text;
    size_t next_field; /* keys mostly come in the order of their fields */
};

static uint64_t offset_in_footer(const struct footer_reader *reader)
{
    return reader->file->footer_offset + (reader->in.at - reader->start);
}

static int refuse_encryption(uint64_t offset, struct error *err)
{
    return parquet_refuse(err, offset, "encrypted Parquet is not supported");
}

int parquet_check_start(const char *bytes, struct error *err)
{
    if (memcmp(bytes, PARQUET_ENCRYPTED_MAGIC, PARQUET_MAGIC_BYTES) == 0)
        return refuse_encryption(0, err);
    if (memcmp(bytes, PARQUET_MAGIC, PARQUET_MAGIC_BYTES) != 0)
        return parquet_refuse(err, 0, "this is not Parquet, which starts with " PARQUET_MAGIC);
    return 0;
}

int parquet_spend(struct parquet_file *file, uint128 size_bytes, struct error *err)
{
    uint64_t limit = EXPANSION_FREE_BYTES + EXPANSION_MAX_RATIO * spool_size(file->spool);

    if (size_bytes <= limit &&
        atomic_fetch_add(&file->spent_bytes, size_bytes) + size_bytes <= limit)
        return 0;
    return error_set(err, -EINVAL, "the file expands to over %d times its size",
                     EXPANSION_MAX_RATIO);
}

static void read_chunk_metadata(struct cursor *in, const struct leaf *leaf,
                                struct column_chunk *chunk)
{
    uint64_t dictionary_offset = 0;

    THRIFT_FOR_EACH(field, in)
    {
        if (field.id == 1)
            wire_expect(in, thrift_get_integer(&field, 0, INT32_MAX) == leaf->stored.physical);
        else if (field.id == 4)
            chunk->codec = thrift_get_integer(&field, 0, INT32_MAX);
        else if (field.id == 5)
            chunk->value_count = thrift_get_integer(&field, 0, INT64_MAX);
        else if (field.id == 6)
            chunk->uncompressed_bytes = thrift_get_integer(&field, 0, INT64_MAX);
        else if (field.id == 7)
            chunk->stored_bytes = thrift_get_integer(&field, 0, INT64_MAX);
        else if (field.id == 9)
            chunk->offset = thrift_get_integer(&field, 0, INT64_MAX);
        else if (field.id == 11)
            dictionary_offset = thrift_get_integer(&field, INT64_MIN, INT64_MAX);
    }
    if (dictionary_offset && dictionary_offset < chunk->offset)
        chunk->offset = dictionary_offset;
}

static int read_chunks(struct footer_reader *reader, size_t count, struct parquet_group *group,
                       struct error *err)
{
    const struct parquet_file *file = reader->file;

    if (!wire_expect(&reader->in, count == file->leaf_count))
        return 0;
    if (!(group->chunks = ARENA_NEW(reader->arena, struct column_chunk, count)))
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        THRIFT_FOR_EACH(field, &reader->in)
        {
            if (field.id == 1 && thrift_get_binary(&field).size)
                return parquet_refuse(err, offset_in_footer(reader),
                                      "column \"%s\" lies in another file",
                                      file->leaves[i].field_name);
            if (field.id == 3)
                read_chunk_metadata(thrift_get_struct(&field), &file->leaves[i], &group->chunks[i]);
            reader->is_encrypted |= field.id == 8 || field.id == 9;
        }
    }
    return 0;
}

static int check_group(struct footer_reader *reader, const struct parquet_group *group,
                       struct error *err)
{
    struct parquet_file *file = reader->file;

    for (size_t i = 0; i < file->leaf_count; i++) {
        const struct column_chunk *chunk = &group->chunks[i];
        const struct leaf *leaf = &file->leaves[i];
        if (leaf->max_repetition ? chunk->value_count < group->row_count
                                 : chunk->value_count != group->row_count)
            return parquet_refuse(err, offset_in_footer(reader),
                                  "column \"%s\" has %" PRIu64 " values for %" PRIu64 " rows",
                                  leaf->field_name, chunk->value_count, group->row_count);
        if (chunk->value_count &&
            (chunk->offset < PARQUET_MAGIC_BYTES || chunk->offset >= file->footer_offset))
            return parquet_refuse(err, offset_in_footer(reader),
                                  "column \"%s\" lies outside the file", leaf->field_name);
        if (parquet_spend(
                file, (uint128)chunk->value_count * sizeof(uint64_t) + chunk->uncompressed_bytes,
                err))
            return error_wrap(err, err->code, "offset %" PRIu64, offset_in_footer(reader));
    }
    return 0;
}

static int read_groups(struct footer_reader *reader, size_t count, struct error *err)
{
    struct parquet_file *file = reader->file;

    for (size_t i = 0; i < count && !reader->in.failed; i++) {
        struct parquet_group group = { 0 };
        THRIFT_FOR_EACH(field, &reader->in)
        {
            if (field.id == 1)
                TRY(read_chunks(reader, thrift_get_structs(&field), &group, err));
            else if (field.id == 3)
                group.row_count = thrift_get_integer(&field, 0, INT64_MAX);
        }
        if (reader->is_encrypted)
            return refuse_encryption(offset_in_footer(reader), err);
        if (!wire_expect(&reader->in, group.chunks && file->leaf_count))
            break;
        TRY(check_group(reader, &group, err));
        file->row_count += group.row_count;
        if (group.row_count && !ARENA_PUSH(reader->arena, file->groups, file->group_count, group))
            return error_memory(err);
    }
    return 0;
}

static bool text_is(struct text text, const char *word)
{
    return text_equal(text, (struct text){ word, strlen(word) });
}

static void heed_key(struct footer_reader *reader, struct text key, struct text value)
{
    const struct field *root = &reader->file->root;
    size_t prefix = strlen(PARQUET_TYPE_KEY);

    reader->marks_text |= text_is(key, "ARROW:schema");
    if (key.size < prefix || memcmp(key.data, PARQUET_TYPE_KEY, prefix) != 0)
        return;
    struct text name = { key.data + prefix, key.size - prefix };
    for (size_t tried = 0; tried < root->child_count; tried++) {
        const struct field *field = &root->children[reader->next_field++ % root->child_count];
        if (text_is(name, field->name)) {
            field_declare(reader->file, field, value);
            return;
        }
    }
}

static void read_keys(struct footer_reader *reader, size_t count)
{
    for (size_t i = 0; i < count && !reader->in.failed; i++) {
        struct text key = text_empty, value = text_empty;
        THRIFT_FOR_EACH(field, &reader->in)
        if (field.id == 1 || field.id == 2)
            *(field.id == 1 ? &key : &value) = thrift_get_binary(&field);
        if (i < SCHEMA_MAX_COLUMNS)
            heed_key(reader, key, value);
    }
}

static int read_footer(struct footer_reader *reader, struct error *err)
{
    struct parquet_file *file = reader->file;
    uint64_t row_count = 0;

    THRIFT_FOR_EACH(field, &reader->in)
    {
        if (field.id == 2)
            TRY(fields_read(file, &reader->in, thrift_get_structs(&field), reader->arena, err));
        else if (field.id == 3)
            row_count = thrift_get_integer(&field, 0, INT64_MAX);
        else if (field.id == 4)
            TRY(read_groups(reader, thrift_get_structs(&field), err));
        else if (field.id == 5)
            read_keys(reader, thrift_get_structs(&field));
        else if (field.id == 8)
            return refuse_encryption(offset_in_footer(reader), err);
    }
    if (reader->in.failed || !file->leaf_count)
        return parquet_refuse(err, offset_in_footer(reader), "the footer is damaged");
    /* Some writers leave the total at 0. */
    if (row_count && row_count != file->row_count)
        return parquet_refuse(err, file->footer_offset,
                              "the footer counts %" PRIu64 " rows, and its row groups %" PRIu64,
                              row_count, file->row_count);

    for (size_t i = 0; i < file->leaf_count; i++)
        reader->marks_text |= file->leaves[i].stored.logical == LOGICAL_STRING;
    if (reader->marks_text)
        fields_trust_annotations(file);
    return 0;
}

static int find_footer(struct parquet_file *file, uint32_t *footer_bytes, bool *is_cut_short,
                       struct error *err)
{
    uint64_t size = spool_size(file->spool);
    char trailer[TRAILER_BYTES] = { 0 };

    if (size >= PARQUET_MAGIC_BYTES + TRAILER_BYTES)
        TRY(spool_read(file->spool, trailer, TRAILER_BYTES, size - TRAILER_BYTES, err));
    memcpy(footer_bytes, trailer, sizeof *footer_bytes);
    *is_cut_short =
        memcmp(trailer + sizeof *footer_bytes, PARQUET_MAGIC, PARQUET_MAGIC_BYTES) != 0 ||
        *footer_bytes > size - TRAILER_BYTES - PARQUET_MAGIC_BYTES;
    if (*is_cut_short)
        return parquet_refuse(err, size, "the file ends without a Parquet footer");
    file->footer_offset = size - TRAILER_BYTES - *footer_bytes;
    return 0;
}

int parquet_open(struct parquet_file *file, const struct spool *spool, struct arena *arena,
                 bool *is_cut_short, struct error *err)
{
    uint32_t size;

    *file = (struct parquet_file){ .spool = spool };
    compressor_init(&file->compressor, arena->budget);
    TRY(find_footer(file, &size, is_cut_short, err));

    char *bytes = memory_alloc(arena->budget, size);
    if (!bytes)
        return error_memory(err);
    struct footer_reader reader = { file, arena, { bytes, bytes + size }, bytes };
    int rc = spool_read(spool, bytes, size, file->footer_offset, err);
    if (!rc)
        rc = read_footer(&reader, err);
    memory_free(bytes);
    return rc;
}

void parquet_close(struct parquet_file *file)
{
    compressor_fini(&file->compressor);
}
