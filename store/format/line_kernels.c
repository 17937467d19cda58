#include "store/format/line_kernels.h"

#include "store/base/simd.h"

/* copy_cell() in one register, where there is one so wide. */
static ALWAYS_INLINE char *put_cell(char *out, struct text cell)
{
    typedef char step __attribute__((vector_size(COPY_BYTES), aligned(1), may_alias));

    *(step *)out = *(const step *)cell.data;
    if (__builtin_expect(cell.size > COPY_BYTES, 0))
        for (size_t at = COPY_BYTES; at < cell.size; at += COPY_BYTES)
            *(step *)(out + at) = *(const step *)(cell.data + at);
    return out + cell.size;
}

static size_t measure(const struct text *cells, size_t count)
{
    enum { REGISTER_CELLS = SIMD_BYTES / sizeof *cells };
    simd_u64 sums = { 0 }; /* of pointers and of sizes, by turns */
    size_t size = 0, i = 0;

    for (; i + REGISTER_CELLS <= count; i += REGISTER_CELLS)
        sums += *(const simd_u64 *)(cells + i);
    for (; i < count; i++)
        size += cells[i].size;
    for (int lane = 1; lane < SIMD_LANES64; lane += 2)
        size += sums[lane];
    return size;
}

static char *join_separated(char *out, const struct tile_cells *columns, size_t column_count,
                            size_t row_count, char separator)
{
    for (size_t row = 0; row < row_count; row++) {
        for (size_t c = 0; c < column_count; c++) {
            out = put_cell(out, columns[c].cells[row]);
            *out++ = separator;
        }
        out[-1] = '\n';
    }
    return out;
}

static char *join_led(char *out, const struct tile_cells *columns, size_t column_count,
                      size_t row_count, const struct text *leads)
{
    for (size_t row = 0; row < row_count; row++) {
        for (size_t c = 0; c < column_count; c++) {
            size_t quoted = columns[c].quoted >> row & 1;
            out = put_cell(out, leads[c]);
            *out = '"';
            out = put_cell(out + quoted, columns[c].cells[row]);
            *out = '"';
            out += quoted;
        }
        out = put_cell(out, leads[column_count]);
    }
    return out;
}

const struct line_kernels WITH_ISA(line_kernels) = { measure, join_separated, join_led };
