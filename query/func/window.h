/* window.h: window functions, and aggregates used as such. */
#pragma once

#include "query/func/aggregate.h"

enum frame_unit { FRAME_ROWS, FRAME_RANGE, FRAME_GROUPS };

enum frame_edge {
    EDGE_UNBOUNDED_PRECEDING,
    EDGE_PRECEDING,
    EDGE_CURRENT_ROW,
    EDGE_FOLLOWING,
    EDGE_UNBOUNDED_FOLLOWING,
};

enum frame_exclusion { EXCLUDE_NOTHING, EXCLUDE_CURRENT_ROW, EXCLUDE_GROUP, EXCLUDE_TIES };

struct frame_bound {
    enum frame_edge edge;
    const struct expr *offset; /* of EDGE_PRECEDING and EDGE_FOLLOWING; it reads no column */
};

struct frame {
    enum frame_unit unit;
    struct frame_bound start, end;
    enum frame_exclusion exclusion;
};

enum window_kind {
    WINDOW_ROW_NUMBER,
    WINDOW_RANK,
    WINDOW_DENSE_RANK,
    WINDOW_PERCENT_RANK,
    WINDOW_CUME_DIST,
    WINDOW_NTILE,
    WINDOW_LAG,
    WINDOW_LEAD,
    WINDOW_FIRST_VALUE,
    WINDOW_LAST_VALUE,
    WINDOW_NTH_VALUE,
};

struct window_function {
    const char *name;
    enum window_kind kind;
    uint8_t min_args, max_args;
    const char *signature, *summary;
    const char *example, *expect; /* OVER (ORDER BY x), where x is 1, 2, 2 and 7 */
};

/* It ends with a row that has no name. */
extern const struct window_function window_functions[];

struct window_call {
    const struct window_function *function; /* NULL for an aggregate */
    struct aggregate_call call;             /* either way, its arguments and its type */
    struct frame frame;
};

/* Whether it is a function that needs OVER, such as rank. */
bool window_function_exists(const char *name);

/* Finds the window function or aggregate, and sets all of `out` but its frame and its filter. */
int window_resolve(struct expr_builder *b, const char *name, const struct expr *const *args,
                   size_t arg_count, struct window_call *out) MUST_CHECK;

/* Checks a frame against the types of the window's ORDER BY keys, and makes its offsets constants
 * of the types that they need. */
int frame_resolve(struct expr_builder *b, const struct type *order_types, size_t order_count,
                  struct frame *frame) MUST_CHECK;

/* Whether every row's frame is its whole partition. */
bool frame_is_partition(const struct frame *frame, bool ordered);

void window_print(const struct window_call *call, struct buffer *out);
