/* text_notes.h: the sentences that tell what loading guessed, skipped or changed. */
#pragma once

#include "store/format/cell_verdict.h"
#include "store/format/csv_reader.h"

enum { TEXT_MAX_NOTES = 64 };

/* A failed note is remembered, so a writer checks once, in text_notes_finish(). */
struct text_notes {
    struct arena *arena; /* for the sentences that are added next */
    size_t count, left_out;
    const char *sentences[TEXT_MAX_NOTES];
    bool failed;
};

void text_note(struct text_notes *notes, const char *format, ...) PRINTF_LIKE(2);

void text_note_rows(struct text_notes *notes, const struct text_tally *tally);
void text_note_style(struct text_notes *notes, const char *name, struct cell_style style,
                     struct cell_verdict verdict, bool has_short_year);
void text_note_column(struct text_notes *notes, const char *name,
                      const struct cell_evidence *evidence, const struct cell_styles *styles,
                      struct cell_verdict verdict, bool rounded);

/* Adds a last note if any were left out. */
int text_notes_finish(struct text_notes *notes, struct error *err) MUST_CHECK;
