/* cell_verdict.h: from what the cells of a column have shown to its type, and how to read them. */
#pragma once

#include "store/format/cell_evidence.h"

enum cell_reading {
    CELL_FIRST_STYLE, /* these two index cell_styles.ways */
    CELL_SECOND_STYLE,
    CELL_AS_WRITTEN,
    CELL_UNESCAPED, /* text, with \t and the like undone */
};

enum cell_typing {
    CELL_INFERRED,
    CELL_WIDENED, /* inferred, but it must hold the values of a type, and so be of its kind */
    CELL_DECLARED,
};

/* What is fixed about a column before its cells are read. */
struct cell_rule {
    enum cell_typing typing;
    struct type type;          /* unless it is inferred */
    enum cell_reading reading; /* if it is declared */
    bool not_null;             /* likewise */
};

struct cell_verdict {
    struct type type; /* text, if a column that is widened cannot be */
    enum cell_reading reading;
    enum cell_kind kind; /* of the values; it says what kept a text column from a type */
    bool is_ambiguous;   /* two readings fit and differ */
    bool is_only_way;    /* the other style does not fit */
};

struct cell_verdict cell_evidence_verdict(const struct cell_evidence *evidence,
                                          struct cell_rule rule, const struct cell_styles *styles);

/* Words for a column of numbers or dates that is ambiguous. */
struct cell_ambiguity {
    const char *cause, *remedy;
};
const struct cell_ambiguity *cell_ambiguity(enum cell_kind kind);

/* Whether appending could widen a column of this type, or at least infer values for it. */
bool cell_type_is_inferable(struct type type);

/* The kind of the values of a type that is. */
enum cell_kind cell_type_kind(struct type type);
