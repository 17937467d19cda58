#include "store/format/text_notes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static void keep(struct text_notes *notes, const char *sentence)
{
    if (sentence)
        notes->sentences[notes->count++] = sentence;
    else
        notes->failed = true;
}

void text_note(struct text_notes *notes, const char *format, ...)
{
    char sentence[NAME_MAX_BYTES + 256];
    va_list args;

    if (notes->count == TEXT_MAX_NOTES - 1) {
        notes->left_out++;
        return;
    }
    va_start(args, format);
    vsnprintf(sentence, sizeof sentence, format, args);
    va_end(args);
    keep(notes, arena_strdup(notes->arena, sentence));
}

int text_notes_finish(struct text_notes *notes, struct error *err)
{
    if (notes->left_out)
        keep(notes, arena_printf(notes->arena, "and %zu more", notes->left_out));
    return notes->failed ? error_memory(err) : 0;
}

static void note_lines(struct text_notes *notes, struct cell_sighting lines, const char *what)
{
    if (lines.count == 1)
        text_note(notes, "line %" PRIu64 ": %s", lines.first_line, what);
    else if (lines.count)
        text_note(notes, "line %" PRIu64 " and %" PRIu64 " more: %s", lines.first_line,
                  lines.count - 1, what);
}

void text_note_rows(struct text_notes *notes, const struct text_tally *tally)
{
    note_lines(notes, tally->blank_lines, "skipped a blank line");
    note_lines(notes, tally->empty_rows, "skipped a row of bare separators");
    note_lines(notes, tally->repeats, "skipped a repeat of the header");
    note_lines(notes, tally->kept_repeats, "kept a row that is the same as the header");
    if (tally->trimmed.count)
        text_note(notes, "trimmed spaces around fields, first on line %" PRIu64,
                  tally->trimmed.first_line);
    if (tally->bare_quotes.count)
        text_note(notes, "kept quotes inside unquoted fields as text, first on line %" PRIu64,
                  tally->bare_quotes.first_line);
    if (tally->tab_quotes.count)
        text_note(notes,
                  "took off the quotes around fields, first on line %" PRIu64
                  "; --quotes no keeps them",
                  tally->tab_quotes.first_line);
    if (tally->total_line && tally->total_line == tally->last_line)
        text_note(notes, "line %" PRIu64 ": kept the last row, which looks like a total",
                  tally->total_line);
}

static void note_cells(struct text_notes *notes, const char *name, struct cell_sighting cells,
                       const char *what, const char *remedy)
{
    if (cells.count)
        text_note(notes, "column \"%s\": %s, first on line %" PRIu64 "%s", name, what,
                  cells.first_line, remedy);
}

static void note_misfits(struct text_notes *notes, const char *name,
                         const struct cell_evidence *evidence, const struct cell_styles *styles)
{
    static const char *const kind_names[] = { [CELL_NUMBER] = "numbers",
                                              [CELL_DATE] = "dates",
                                              [CELL_ZONED] = "timestamps with a time zone",
                                              [CELL_TIME] = "times",
                                              [CELL_BOOLEAN] = "true or false" };
    uint64_t value_count = 0;

    for (enum cell_kind kind = 0; kind <= CELL_TEXT; kind++)
        value_count += evidence->kinds[kind].count;
    for (enum cell_kind kind = 0; kind < CELL_TEXT; kind++) {
        struct cell_sighting misfits = cell_evidence_misfits(evidence, styles, kind);
        if (misfits.count && misfits.count <= FEW_CELLS && 2 * misfits.count < value_count)
            text_note(notes,
                      "column \"%s\" is text: it is %s but for %" PRIu64
                      " cell%s, first on line %" PRIu64,
                      name, kind_names[kind], misfits.count, misfits.count == 1 ? "" : "s",
                      misfits.first_line);
    }
}

static void note_text(struct text_notes *notes, const char *name,
                      const struct cell_evidence *evidence, const struct cell_styles *styles,
                      struct cell_verdict verdict)
{
    if (verdict.is_ambiguous)
        text_note(notes, "column \"%s\" is text: %s; %s", name, cell_ambiguity(verdict.kind)->cause,
                  cell_ambiguity(verdict.kind)->remedy);
    else if (verdict.kind == CELL_NUMBER)
        text_note(notes, "column \"%s\" is text: no number type holds all its digits", name);
    else
        note_misfits(notes, name, evidence, styles);
    note_cells(notes, name, evidence->kinds[CELL_NULL_WORD], "kept NA or a like word as text",
               "; --null makes it NULL");
    if (verdict.reading == CELL_UNESCAPED)
        note_cells(notes, name, evidence->escapes, "read \\t, \\n, \\r and \\\\ as escapes",
                   "; --escapes no keeps them");
    else
        note_cells(notes, name, evidence->escapes, "kept backslashes as text",
                   ", as others in the file are no escapes");
}

void text_note_style(struct text_notes *notes, const char *name, struct cell_style style,
                     struct cell_verdict verdict, bool has_short_year)
{
    if (verdict.kind == CELL_NUMBER)
        text_note(notes, "column \"%s\": read %s", name,
                  style.decimal == DECIMAL_COMMA
                      ? "a comma as the decimal mark, and others as thousands separators"
                      : "the marks between digits as thousands separators, and a point as the "
                        "decimal mark");
    else
        text_note(notes, "column \"%s\": read dates or times that are not ISO 8601%s%s", name,
                  !verdict.is_only_way                 ? ""
                  : style.date_order == DATE_ORDER_MDY ? ", with the month first"
                                                       : ", with the day first",
                  has_short_year ? "; years 69 to 99 are 19xx, and others 20xx" : "");
}

void text_note_column(struct text_notes *notes, const char *name,
                      const struct cell_evidence *evidence, const struct cell_styles *styles,
                      struct cell_verdict verdict, bool rounded)
{
    if (verdict.type.id == TYPE_TEXT) {
        note_text(notes, name, evidence, styles, verdict);
        return;
    }
    if (verdict.reading < CELL_AS_WRITTEN)
        text_note_style(notes, name, styles->ways[verdict.reading], verdict,
                        evidence->has_short_year);
    note_cells(notes, name, evidence->kinds[CELL_NULL_WORD], "read NA or a like word as NULL", "");
    note_cells(notes, name, evidence->kinds[CELL_EMPTY], "read \"\" as NULL", "");
    note_cells(notes, name, evidence->plus_signs, "read a leading + as a number's sign", "");
    if (rounded)
        text_note(notes, "column \"%s\": double precision rounds the last digit of some values",
                  name);
}
