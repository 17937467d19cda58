/* change.h: running the statements that change tables. */
#pragma once

#include "query/session/query.h"

/* The statement was prepared from `request`, against the snapshot of `transaction`. */
int change_apply(struct transaction *transaction, const struct request *request,
                 struct prepared *prepared, struct job *job, struct error *err) MUST_CHECK;

/* Runs it in a transaction of its own, which waits its turn rather than meet a conflict. */
int change_commit(const struct request *request, struct prepared *prepared, struct job *job,
                  struct error *err) MUST_CHECK;

int change_vacuum(struct prepared *prepared, struct job *job, struct error *err) MUST_CHECK;
