#include "store/format/xlsx_write.h"

#include "config.h"

#ifdef HAVE_XLSXWRITER

#include <ctype.h>
#include <inttypes.h>
#include <xlsxwriter.h>

#include "store/format/spell.h"
#include "store/vector/value_text.h"

enum {
    /* A spreadsheet shows and keeps 15 digits. libxlsxwriter prints 16. */
    SHEET_DIGITS = 15,
    PRINTED_DIGITS = 16,
    /* Days are numbered from 1899-12-30, but programs disagree before 1900-03-01. */
    SERIAL_OF_1970 = 25569,
    FIRST_SERIAL = 61,
    MICROS_PER_MILLI = 1000,
    CELL_MAX_LENGTH = 32767,
};

struct sheet {
    const struct schema *schema;
    struct job *job;
    lxw_workbook *workbook;
    lxw_worksheet *worksheet;
    lxw_row_t row;
    lxw_format *formats[TYPE_INTERVAL + 1], *millis_formats[TYPE_INTERVAL + 1];
    lxw_format *decimal_formats[SHEET_DIGITS + 1];
    struct arena arena;
    struct buffer text;
};

static int check(lxw_error outcome, struct error *err)
{
    if (outcome == LXW_NO_ERROR)
        return 0;
    if (outcome == LXW_ERROR_MEMORY_MALLOC_FAILED)
        return error_memory(err);
    return error_set(err, -ENOSPC, "writing xlsx: %s", lxw_strerror(outcome));
}

static lxw_format *number_format(struct sheet *sheet, lxw_format **kept, const char *pattern)
{
    if (!*kept && (*kept = workbook_add_format(sheet->workbook)))
        format_set_num_format(*kept, pattern);
    return *kept;
}

/* Whether a reader would take the text at `at` for an escape, such as _x000D_. */
static bool looks_escaped(struct text text, size_t at)
{
    const unsigned char *bytes = (const unsigned char *)text.data + at;

    return text.size - at >= strlen("_x000D_") && bytes[0] == '_' && bytes[1] == 'x' &&
           isxdigit(bytes[2]) && isxdigit(bytes[3]) && isxdigit(bytes[4]) && isxdigit(bytes[5]) &&
           (bytes[6] == '_' || bytes[6] < ' ' || bytes[6] == 0xef);
}

/* The library escapes control characters, but neither such text nor U+FFFE and U+FFFF, which XML
 * forbids. Returns the length in UTF-16, in which a cell is limited. */
static size_t escape_text(struct buffer *out, struct text text)
{
    size_t copied = 0, length = 0;

    for (size_t at = 0; at < text.size; at++) {
        uint8_t byte = text.data[at];
        length += ((byte & 0xc0) != 0x80) + (byte >= 0xf0);
        bool is_forbidden = byte == 0xef && text.size - at >= 3 &&
                            (word_load(text.data + at) & 0xfeffff) == 0xbebfef;
        if (!is_forbidden && !(byte == '_' && looks_escaped(text, at)))
            continue;
        buffer_append(out, text.data + copied, at - copied);
        buffer_printf(out, "_x%04X_", is_forbidden ? 0xfffe + (text.data[at + 2] & 1) : byte);
        copied = at + (is_forbidden ? 3 : 1);
    }
    buffer_append(out, text.data + copied, text.size - copied);
    buffer_append(out, "", 1);
    return length;
}

static int write_text(struct sheet *sheet, lxw_col_t column, struct text text, struct error *err)
{
    sheet->text.size = 0;
    size_t length = escape_text(&sheet->text, text);
    TRY(buffer_check(&sheet->text, err));

    lxw_error outcome =
        length > CELL_MAX_LENGTH
            ? LXW_ERROR_MAX_STRING_LENGTH_EXCEEDED
            : worksheet_write_string(sheet->worksheet, sheet->row, column, sheet->text.data, NULL);
    if (outcome != LXW_ERROR_MAX_STRING_LENGTH_EXCEEDED)
        return check(outcome, err);
    return error_set(err, -EFBIG,
                     "row %u of column \"%s\" is longer than the %d characters of an xlsx cell",
                     sheet->row, sheet->schema->columns[column].name, CELL_MAX_LENGTH);
}

static bool survives_printing(double value)
{
    char printed[PRINT_ROOM];

    snprintf(printed, sizeof printed, "%.*G", PRINTED_DIGITS, value);
    return (value == 0 || isnormal(value)) && strtod(printed, NULL) == value;
}

/* Up to the year 9999, PRINTED_DIGITS place a moment well within a millisecond. */
static bool moment_as_number(struct sheet *sheet, enum type_id id, int64_t micros, double *number,
                             lxw_format **format)
{
    static const char *const patterns[][2] = {
        [TYPE_DATE] = { "yyyy-mm-dd" },
        [TYPE_TIME] = { "[hh]:mm:ss", "[hh]:mm:ss.000" },
        [TYPE_TIMESTAMP] = { "yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd hh:mm:ss.000" },
        [TYPE_TIMESTAMPTZ] = { "yyyy-mm-dd hh:mm:ss\"+00\"", "yyyy-mm-dd hh:mm:ss.000\"+00\"" },
    };
    bool has_millis = micros % MICROS_PER_SECOND;

    if (id != TYPE_TIME)
        micros += SERIAL_OF_1970 * MICROS_PER_DAY;
    if (micros % MICROS_PER_MILLI || (id != TYPE_TIME && micros < FIRST_SERIAL * MICROS_PER_DAY))
        return false;
    *number = (double)micros / (double)MICROS_PER_DAY;
    *format = number_format(sheet, has_millis ? &sheet->millis_formats[id] : &sheet->formats[id],
                            patterns[id][has_millis]);
    return true;
}

static bool decimal_as_number(struct sheet *sheet, int128 scaled, unsigned scale, double *number,
                              lxw_format **format)
{
    char pattern[] = "0.000000000000000";
    unsigned shown = MIN(scale, SHEET_DIGITS);
    int128 limit = power_of_ten(SHEET_DIGITS);

    while (scale && (scaled >= limit || scaled <= -limit || scale > shown) && scaled % 10 == 0)
        scaled /= 10, scale--;
    if (scaled >= limit || scaled <= -limit || scale > shown)
        return false;
    *number = (double)scaled / (double)power_of_ten(scale);
    pattern[shown ? strlen("0.") + shown : 1] = '\0';
    *format = number_format(sheet, &sheet->decimal_formats[shown], pattern);
    return true;
}

/* False if the value has to be text. */
static bool as_number(struct sheet *sheet, struct type type, const struct value *value,
                      double *number, lxw_format **format)
{
    char printed[PRINT_ROOM + 1];

    switch (type.id) {
    case TYPE_SMALLINT:
    case TYPE_INTEGER:
    case TYPE_BIGINT:
    case TYPE_NUMERIC:
        return decimal_as_number(sheet, value->integer, type.scale, number, format);
    case TYPE_REAL:
        *value_print(printed, type, value) = '\0';
        return survives_printing(*number = strtod(printed, NULL));
    case TYPE_DOUBLE:
        return survives_printing(*number = value->real);
    case TYPE_DATE:
        return moment_as_number(sheet, type.id, (int64_t)value->integer * MICROS_PER_DAY, number,
                                format);
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return moment_as_number(sheet, type.id, (int64_t)value->integer, number, format);
    default:
        return false;
    }
}

static int write_cell(struct sheet *sheet, lxw_col_t column, const struct value *value,
                      struct error *err)
{
    struct type type = sheet->schema->columns[column].type;
    lxw_format *format = NULL;
    struct text text;
    double number;

    if (value->is_null)
        return 0;
    if (type.id == TYPE_BOOLEAN)
        return check(worksheet_write_boolean(sheet->worksheet, sheet->row, column,
                                             (int)value->integer, NULL),
                     err);
    if (as_number(sheet, type, value, &number, &format))
        return check(worksheet_write_number(sheet->worksheet, sheet->row, column, number, format),
                     err);
    TRY(value_format(type, value, &sheet->arena, &text, err));
    return write_text(sheet, column, text, err);
}

static int write_batch(void *context, const struct batch *batch, struct error *err)
{
    struct sheet *sheet = context;

    TRY(job_check(sheet->job, err));
    for (size_t row = 0; row < batch->row_count; row++) {
        sheet->row++;
        arena_reset(&sheet->arena);
        for (size_t c = 0; c < batch->column_count; c++) {
            struct value value = vector_value(&batch->columns[c], row);
            TRY(write_cell(sheet, c, &value, err));
        }
    }
    return 0;
}

/* A date or a number that is wider than its column shows as ####. */
static int write_header(struct sheet *sheet, struct error *err)
{
    enum { NARROW_WIDTH = 12, WIDE_WIDTH = 18, MOMENT_WIDTH = 26 };

    for (size_t c = 0; c < sheet->schema->column_count; c++) {
        const struct column *column = &sheet->schema->columns[c];
        enum type_id id = column->type.id;
        double width = id == TYPE_TIMESTAMP || id == TYPE_TIMESTAMPTZ ? MOMENT_WIDTH
                       : type_lane(column->type) == LANE_I32          ? NARROW_WIDTH
                                                                      : WIDE_WIDTH;
        /* A name has no slack of its own. */
        struct text name = { arena_strdup(&sheet->arena, column->name), strlen(column->name) };
        if (!name.data)
            return error_memory(err);
        TRY(check(worksheet_set_column(sheet->worksheet, c, c, width, NULL), err));
        TRY(write_text(sheet, c, name, err));
    }
    worksheet_freeze_panes(sheet->worksheet, 1, 0);
    return 0;
}

static int fill_sheet(struct sheet *sheet, struct rows *rows, const struct runtime *runtime,
                      struct error *err)
{
    /* With no time of creation, the library would take the present. */
    lxw_doc_properties properties = { .created = 1 };

    if (!(sheet->worksheet = workbook_add_worksheet(sheet->workbook, NULL)))
        return check(LXW_ERROR_CREATING_TMPFILE, err);
    TRY(check(workbook_set_properties(sheet->workbook, &properties), err));
    TRY(write_header(sheet, err));
    TRY(rows->ops->read(rows, 0, rows->batch_count, runtime, write_batch, sheet, err));

    /* The library does not look at what becomes of its writes. */
    FILE *cells = sheet->worksheet->optimize_tmpfile;
    return fflush(cells) || ferror(cells) ? check(LXW_ERROR_CREATING_TMPFILE, err) : 0;
}

static int write_workbook(struct rows *rows, const struct runtime *runtime, struct job *job,
                          FILE *file, struct error *err)
{
    lxw_workbook_options options = { .constant_memory = true,
                                     .use_zip64 = rows->csv_bytes > 100 << 20 };
    struct sheet sheet = { &rows->schema, job };
    char path[sizeof "/proc/self/fd/" + 3 * sizeof(int)];

    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    if (!(sheet.workbook = workbook_new_opt(path, &options)))
        return error_memory(err);
    arena_init(&sheet.arena, runtime->budget);
    buffer_init(&sheet.text, runtime->budget);
    int rc = fill_sheet(&sheet, rows, runtime, err);
    buffer_fini(&sheet.text);
    arena_fini(&sheet.arena);

    /* Only closing releases the library's temporary files. */
    lxw_error outcome = workbook_close(sheet.workbook);
    return rc ? rc : check(outcome, err);
}

static int copy_to_spool(FILE *file, struct spool *spool, struct error *err)
{
    char bytes[64 << 10];

    for (size_t size; (size = fread(bytes, 1, sizeof bytes, file));)
        TRY(spool_append(spool, bytes, size, err));
    return ferror(file) ? error_system(err, "reading a temporary file") : 0;
}

int xlsx_write(struct rows *rows, const struct runtime *runtime, struct job *job,
               struct spool *spool, struct error *err)
{
    _Static_assert((int)SCHEMA_MAX_COLUMNS <= LXW_COL_MAX, "every column fits a sheet");

    if (rows->row_count >= LXW_ROW_MAX) {
        error_format(err, -EFBIG, "an xlsx sheet holds %d rows below its header, not %" PRIu64,
                     LXW_ROW_MAX - 1, rows->row_count);
        error_hint(err, "add a LIMIT, or use csv or parquet");
        return -EFBIG;
    }
    FILE *file = lxw_tmpfile(NULL);
    if (!file)
        return error_system(err, "making a temporary file");
    int rc = write_workbook(rows, runtime, job, file, err);
    if (!rc)
        rc = copy_to_spool(file, spool, err);
    fclose(file);
    return rc;
}

#else

int xlsx_write(struct rows *rows, const struct runtime *runtime, struct job *job,
               struct spool *spool, struct error *err)
{
    (void)rows, (void)runtime, (void)job, (void)spool;
    return error_set(err, -EOPNOTSUPP, "this colfs was built without libxlsxwriter");
}

#endif
