/* load_text.h: the loader of text formats, shared by load_{text,table,body,tail}.c.
 *
 * Bytes gather in the tail. Once it has a row group's worth of whole rows they are cut off as a
 * piece, which the pool turns into a group of the body. A checkpoint seals the body, and covers the
 * tail with runs: small segments that are thrown away when the tail is next cut.
 *
 * An append's tail makes no segment: its one run goes to the store as a batch, unless it has sparse
 * columns. After a stream has
 * committed, it starts again with an empty body and what is left of the tail.
 *
 * L1. The tail keeps its bytes, so a run is never converted, only read again.
 * L2. What the tail shows is never merged into the body's findings: its last row may grow.
 * L3. Tasks touch only their own piece and group, and what the lock guards.
 */
#pragma once

#include "query/session/load_state.h"
#include "store/format/text_reader.h"

/* Some consecutive groups of the body, which make one segment. */
struct body_part {
    struct segment_writer *writer;
    size_t group_count;
    bool was_sealed;
    struct segment *segment; /* NULL if the part has changed since */
};

struct load_body {
    struct arena arena;
    size_t part_count, group_count;
    struct body_part **parts;
    struct body_group **groups;
    struct task_group tasks;
    size_t sealed_column_count;
    uint64_t submitted_count; /* of pieces */

    /* The load's lock guards the rest. */
    struct arena shared_arena;
    struct text_findings findings;
    uint64_t added_count; /* of pieces, to the findings */
    pthread_cond_t added;
    struct piece *idle_pieces;
    struct vfs_file *spill; /* of spellings; NULL until there are any */
    uint64_t spill_bytes;
    struct error failure; /* the one nearest the start of the file */
    uint64_t failed_piece;
};

struct tail_run {
    struct arena arena;
    size_t end; /* in the tail */
    uint64_t end_line;
    bool is_open;                  /* its last row may grow */
    struct text_findings findings; /* of the whole file up to `end` */
    struct schema schema;          /* that those make */
    struct run_column {
        enum cell_reading reading;
        bool rounded;
    } * columns;
    struct segment *segment; /* NULL if it has no rows, or is appended as a batch */
    struct text_piece piece; /* if it is to be appended */
    const char *bytes;       /* where the tail lay when that was read */
};

/* Each run is more than twice as long as the next, but for the last. */
enum { TAIL_MAX_RUNS = 40 };

struct load_tail {
    struct buffer bytes;
    size_t start;  /* in `bytes`, after the head */
    bool is_first; /* nothing has been cut off or committed, so `bytes` starts with the head */
    uint64_t first_line;
    struct text_split split;
    size_t run_count;
    struct tail_run runs[TAIL_MAX_RUNS];
};

struct text_load {
    struct load base;
    const struct text_reader *reader;
    struct arena head_arena;
    struct text_head head;
    size_t head_window;      /* so many bytes are tried next; 0 once the head is settled */
    size_t head_bytes;       /* that it was read from */
    struct buffer head_text; /* a stream's copy of those, once the tail has lost them */
    bool is_stale;           /* the target is to be looked up again */
    uint64_t size_bytes, redone_bytes; /* all that came, and what checkpoints have read in vain */
    struct load_body body;
    struct load_tail tail;
};

static inline struct text_load *text_load_of(struct load *load)
{
    return CONTAINER_OF(load, struct text_load, base);
}

/* load_text.c */

/* Due before the tail loses its first bytes. */
int text_keep_head(struct text_load *load, struct error *err) MUST_CHECK;

/* load_table.c */

int text_make_plan(struct text_load *load, struct read_plan *out, struct error *err) MUST_CHECK;
/* Of a body that is sealed and a tail that is covered. */
int text_describe(struct text_load *load, struct arena *arena, struct table_contents *out,
                  struct error *err) MUST_CHECK;

/* load_body.c */

void body_init(struct text_load *load);

/* Hands a span of `*bytes` to the pool, and leaves in `*bytes` only what came after it. */
int body_submit(struct text_load *load, struct buffer *bytes, struct text_span span,
                struct error *err) MUST_CHECK;

/* Waits until at most `unfinished` pieces are left; after a failure, for all of them. */
int body_wait(struct text_load *load, size_t unfinished, struct error *err) MUST_CHECK;

/* Gives every part a segment with the types of `findings`, which make `schema`. */
int body_seal(struct text_load *load, const struct text_findings *findings,
              const struct schema *schema, struct error *err) MUST_CHECK;

bool body_is_rounded(const struct load_body *body, size_t column);
void body_fini(struct text_load *load);

/* load_tail.c */

/* Cuts off as many pieces as are ready; more of them are if the file pauses or ends here. */
int tail_cut(struct text_load *load, bool is_pausing, struct error *err) MUST_CHECK;

struct text tail_text(const struct load_tail *tail);
size_t tail_uncovered_size(const struct load_tail *tail);

enum tail_reach { TAIL_WHOLE_ROWS, TAIL_ALL };

/* Covers the tail with runs, and with exactly one if `in_one`. All have the schema of the last. On
 * failure, `*in_last_row` says whether the fault is in a row that may yet be completed. Unless
 * `in_one`, it leaves such a row out if it has made too much work. */
int tail_cover(struct text_load *load, enum tail_reach reach, bool in_one, bool *in_last_row,
               struct error *err) MUST_CHECK;

/* Gives an append's one run a segment if it has sparse columns, which a batch cannot hold. */
int tail_store_sparse(struct text_load *load, struct error *err) MUST_CHECK;

bool tail_is_covered(const struct text_load *load, enum tail_reach reach);

/* Reads what has come since the last run, only to find its faults. */
int tail_check(struct text_load *load, enum tail_reach reach, struct error *err) MUST_CHECK;

/* Whether a last row with no line end may be read once more, though more of it may come. */
bool tail_affords_open_row(struct text_load *load);

/* Drops the runs, and the bytes that they cover. */
void tail_consume(struct load_tail *tail);

static inline const struct tail_run *tail_last_run(const struct load_tail *tail)
{
    return &tail->runs[tail->run_count - 1];
}

void tail_drop_runs(struct load_tail *tail, size_t kept_count);

/* Whether the runs leave out blank lines at the end. */
bool tail_ends_blank(const struct load_tail *tail);
