/* duplicates.h: finding the rows that have the same key. A key with a NULL is like no other. */
#pragma once

#include "store/table/column_reader.h"
#include "store/table/table.h"

typedef int duplicate_visitor(void *context, uint64_t row_id, uint64_t earlier_id,
                              struct error *err);

/* The rows from `first_group` on are new, and the keys of those before are known to differ. Pairs
 * each new row with the first new one that has its key, and that one with any old one. Old rows are
 * read only where their bounds meet those of the new keys. */
int table_find_duplicates(struct table *table, const struct table_index *index, size_t first_group,
                          const struct runtime *runtime, struct job *job, duplicate_visitor *visit,
                          void *context, struct error *err) MUST_CHECK;

/* Opens `reader`, whatever the outcome, and gives one value that lasts until it is closed. */
int row_fetch(struct column_reader *reader, const struct row_group *groups, uint64_t row_id,
              size_t column, enum isa isa, struct arena *arena, struct value *out,
              struct error *err) MUST_CHECK;
