/* csv_notes.h: the sentences that tell what loading guessed, skipped or changed. */
#pragma once

#include "store/format/csv_reader.h"
#include "store/format/csv_verdict.h"

enum { CSV_MAX_NOTES = 64 };

/* A failed note is remembered, so a writer checks once, in csv_notes_finish(). */
struct csv_notes {
    struct arena *arena; /* for the sentences that are added next */
    size_t count, left_out;
    const char *sentences[CSV_MAX_NOTES];
    bool failed;
};

void csv_note(struct csv_notes *notes, const char *format, ...) PRINTF_LIKE(2);

void csv_note_rows(struct csv_notes *notes, const struct csv_tally *tally);
void csv_note_style(struct csv_notes *notes, const char *name, struct csv_style style,
                    struct csv_verdict verdict, bool has_short_year);
void csv_note_column(struct csv_notes *notes, const char *name, const struct csv_evidence *evidence,
                     const struct csv_styles *styles, struct csv_verdict verdict, bool rounded);

/* Adds a last note if any were left out. */
int csv_notes_finish(struct csv_notes *notes, struct error *err) MUST_CHECK;
