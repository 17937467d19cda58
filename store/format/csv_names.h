/* csv_names.h: from the top row of a sample to the columns of a head. */
#pragma once

#include "store/format/csv_sample.h"
#include "store/format/text_head.h"

/* Each sets the head's schema, fields, named_count and dialect.read_count, in the arena of its
 * notes, and says whether the top row is a header. */
int csv_names_infer(struct text_head *head, const struct csv_sample *sample, bool *has_header,
                    struct error *err) MUST_CHECK;
int csv_names_match(struct text_head *head, const struct csv_sample *sample, bool *has_header,
                    struct error *err) MUST_CHECK;
