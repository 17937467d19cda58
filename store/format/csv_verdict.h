/* csv_verdict.h: from what the cells of a column have shown to its type, and how to read them. */
#pragma once

#include "store/format/csv_infer.h"

enum csv_reading {
    CSV_FIRST_STYLE, /* these two index csv_styles.ways */
    CSV_SECOND_STYLE,
    CSV_AS_WRITTEN,
    CSV_UNESCAPED, /* text, with \t and the like undone */
};

enum csv_typing {
    CSV_INFERRED,
    CSV_WIDENED, /* inferred, but it must hold the values of a type, and so be of its kind */
    CSV_DECLARED,
};

/* What is fixed about a column before its cells are read. */
struct csv_rule {
    enum csv_typing typing;
    struct type type;         /* unless it is inferred */
    enum csv_reading reading; /* if it is declared */
    bool not_null;            /* likewise */
};

struct csv_verdict {
    struct type type; /* text, if a column that is widened cannot be */
    enum csv_reading reading;
    enum csv_kind kind; /* of the values; it says what kept a text column from a type */
    bool is_ambiguous;  /* two readings fit and differ */
    bool is_only_way;   /* the other style does not fit */
};

struct csv_verdict csv_evidence_verdict(const struct csv_evidence *evidence, struct csv_rule rule,
                                        const struct csv_styles *styles);

/* Words for a column of numbers or dates that is ambiguous. */
struct csv_ambiguity {
    const char *cause, *remedy;
};
const struct csv_ambiguity *csv_ambiguity(enum csv_kind kind);

/* Whether appending could widen a column of this type, or at least infer values for it. */
bool csv_type_is_inferable(struct type type);

/* The kind of the values of a type that is. */
enum csv_kind csv_type_kind(struct type type);
