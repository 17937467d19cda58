/* text_target.h: reads a fuzzer's input as a text file, and converts each column once more.
 *
 * Apart from faults of memory, it checks that a chunk gives back the cells that it was made of.
 */
#pragma once

#include <stdlib.h>

#include "store/format/text_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void retype_column(const struct text_piece *piece, const struct text_findings *findings,
                          size_t index, struct error *err)
{
    const struct cell_chunk *old = &piece->chunks[index];
    struct cell_chunk chunk = *old;
    struct cell_column column;

    int rc = cell_chunk_retype(&chunk, piece->row_count, piece->head, findings, index, piece->isa,
                               piece->arena, &column, err);
    if (rc == -EINVAL || (!rc && !type_equal(chunk.type, old->type)))
        abort();
    size_t count = old->sparse.is_set ? old->sparse.count : piece->row_count;
    for (size_t row = 0; !rc && row < count; row++) {
        struct value a = vector_value(&old->values, row), b = vector_value(&chunk.values, row);
        if (a.is_null != b.is_null || (!a.is_null && value_compare(chunk.values.lane, &a, &b)))
            abort();
    }
    cell_column_fini(&column);
}

static int read_text(const struct text_reader *reader, enum input_format format, struct text text,
                     struct arena *arena, struct text_piece *piece, struct error *err)
{
    static const struct read_options guesses;
    struct read_plan plan = { format, &guesses, format == INPUT_TSV ? '\t' : ',' };
    enum isa isa = text.size % 2 ? ISA_PORTABLE : isa_best();
    struct text_split split = { 0 };
    struct text_findings findings;
    struct text_head head;
    struct schema schema;

    TRY(reader->read_head(text, &plan, isa, arena, &head, err));
    text = (struct text){ text.data + head.size_bytes, text.size - head.size_bytes };
    reader->split(&head, text, SIZE_MAX, isa, &split);
    struct text_span span = { text, head.first_line, split.row_count + 1, true };
    TRY(text_findings_init(&findings, &head, arena, err));
    TRY(text_piece_read(reader->read_rows, &head, &span, &findings, isa, arena, piece, err));
    TRY(text_findings_add(&findings, piece, arena, err));
    TRY(text_findings_schema(&head, &findings, arena, &schema, err));
    for (size_t i = 0; i < piece->column_count; i++)
        retype_column(piece, &findings, i, err);
    return 0;
}

static int fuzz_text(const struct text_reader *reader, enum input_format format,
                     const uint8_t *data, size_t size)
{
    struct text_piece piece = { 0 };
    struct budget budget;
    struct arena arena;
    struct error err;

    budget_init(&budget, NULL, 256 << 20);
    arena_init(&arena, &budget);
    char *copy = memory_alloc(&budget, size);
    if (copy)
        (void)!read_text(reader, format, (struct text){ memcpy(copy, data, size), size }, &arena,
                         &piece, &err);
    text_piece_fini(&piece);
    arena_fini(&arena);
    memory_free(copy);
    return 0;
}
