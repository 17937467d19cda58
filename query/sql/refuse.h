/* refuse.h: errors that name the SQL which is not supported. Each returns EINVAL or 0. */
#pragma once

#include "query/sql/binder.h"

int refuse_feature(struct binder *b, int location, const char *feature);
int refuse_node(struct binder *b, const PgQuery__Node *node);
/* Names the statement by its first words. */
int refuse_statement(struct binder *b, const PgQuery__Node *node);

/* Fails if any field is set but the space-separated `handled`, so that no clause is ignored. */
int refuse_other_fields(struct binder *b, const ProtobufCMessage *message, const char *handled)
    MUST_CHECK;
