/* store.h: a database on disk: snapshots to read it, transactions to change it.
 *
 * T1. A commit is atomic, and durable when it returns 0. No snapshot shows it before then.
 * T2. A snapshot never changes, and a reader never waits for a writer.
 * T3. A transaction changes a private copy of a snapshot, and any number may be open. Where two
 *     changed one table, the later commit fails with EAGAIN, unless one of them only appended.
 * T4. Opening publishes whatever is staged and removes the files that no table uses.
 */
#pragma once

#include "store/base/vfs.h"
#include "store/table/row_set.h"

struct store_options {
    bool read_only; /* nothing is written; transactions and segment writers fail with EROFS */
    bool maintains; /* a thread compacts, empties the trash and trims the log, when there is need */
    uint64_t trash_seconds; /* how long a dropped or replaced table is kept */
    size_t log_sectors;     /* of a log that is yet to be made; 0 for the usual size */
};

/* Borrows `vfs` and `budget`, and gives the budget its cache to reclaim from. An empty directory
 * becomes an empty store; one in a newer format is refused untouched, with ENOTSUP. */
int store_open_with(struct vfs *vfs, struct budget *budget, const struct store_options *options,
                    struct store **out, struct error *err) MUST_CHECK;

/* With no trash and no thread. */
static inline MUST_CHECK int store_open(struct vfs *vfs, struct budget *budget, bool read_only,
                                        struct store **out, struct error *err)
{
    return store_open_with(vfs, budget, &(struct store_options){ read_only }, out, err);
}

/* Every snapshot, transaction, table, segment and writer has been released. */
void store_close(struct store *store);

size_t store_cache_bytes(struct store *store);
void store_set_trash_seconds(struct store *store, uint64_t seconds);

struct snapshot {
    uint64_t version;       /* rises with each commit */
    uint64_t names_version; /* the last commit that made or removed a table's name */
    size_t table_count, trash_count;
    struct table *const *tables; /* by name, in byte order */
    struct table *const *trash;  /* likewise; each is called NAME@TIME and was modified then */
};

struct snapshot *store_snapshot(struct store *store);
void snapshot_unref(struct snapshot *snapshot);
/* The table with exactly this name, borrowed from the snapshot, or NULL. */
struct table *snapshot_find(const struct snapshot *snapshot, const char *name);
struct table *snapshot_find_in_trash(const struct snapshot *snapshot, const char *name);

/* One thread at a time uses a transaction. After a failed change it can only be aborted. */
struct transaction;

int transaction_begin(struct store *store, struct transaction **out, struct error *err) MUST_CHECK;

/* First waits until nobody else may change tables of these names, and keeps it so until the end.
 * So the transaction cannot conflict over them. */
int transaction_begin_with(struct store *store, const char *const *names, size_t count,
                           struct job *job, struct transaction **out, struct error *err) MUST_CHECK;

/* The state with the transaction's own changes. These two are borrowed until its next change. */
const struct snapshot *transaction_snapshot(const struct transaction *transaction);
/* NULL if there is none. */
struct table *transaction_table(const struct transaction *transaction, const char *name);

/* Makes the table of that name, or replaces it and moves the old one to the trash. A replacement
 * inherits the indexes and defaults whose columns it has. Copies `contents`, takes its own
 * references, and checks the constraints. */
int transaction_put(struct transaction *transaction, const struct table_contents *contents,
                    struct error *err) MUST_CHECK;

/* Changes the table of that name in place, and checks whatever constraint may now be broken. Its
 * segments are either the table's own array, in which no type may need converting, or new ones. */
int transaction_alter(struct transaction *transaction, const struct table_contents *contents,
                      const struct runtime *runtime, struct job *job, struct error *err) MUST_CHECK;

/* Builds the indexes that `contents` lists, and holds up nobody. A transaction that is then lent
 * the result alters the table without building more than has been written meanwhile. */
int store_build_indexes(struct store *store, const struct table_contents *contents,
                        const struct runtime *runtime, struct job *job, struct table **out,
                        struct error *err) MUST_CHECK;
void transaction_use_indexes(struct transaction *transaction, struct table *indexed);

/* `rows` are of the table as the transaction has it. */
int transaction_delete(struct transaction *transaction, const struct row_set *rows,
                       const struct runtime *runtime, struct error *err) MUST_CHECK;

/* These four are ENOENT if there is no such table. Whatever is called `to` goes to the trash. */
int transaction_drop(struct transaction *transaction, const char *name, struct error *err)
    MUST_CHECK;
int transaction_rename(struct transaction *transaction, const char *name, const char *to,
                       struct error *err) MUST_CHECK;
int transaction_restore(struct transaction *transaction, const char *trash_name, const char *to,
                        struct error *err) MUST_CHECK;
int transaction_purge(struct transaction *transaction, const char *trash_name, struct error *err)
    MUST_CHECK;

/* Records a put that no snapshot shows, but that recovery would make. A `*stage` of 0 is given a
 * new number; any other replaces that stage. */
int transaction_stage(struct transaction *transaction, const struct table_contents *contents,
                      uint64_t *stage, struct error *err) MUST_CHECK;
/* Withdraws a stage, if there is one of that number. Should this transaction not commit, the next
 * one that does carries the withdrawal out, so that no abandoned load lies in wait for a crash. */
void transaction_unstage(struct transaction *transaction, uint64_t stage);
/* Removes a stage in this commit and in no other, so that it lasts until the put that takes its
 * place is durable. */
int transaction_supersede_stage(struct transaction *transaction, uint64_t stage, struct error *err)
    MUST_CHECK;

/* Makes the put that a stage records, as recovery would. That writes no rows. */
int transaction_publish_stage(struct transaction *transaction, uint64_t stage, struct error *err)
    MUST_CHECK;

/* Each of these ends the transaction, whatever the outcome. After a failed commit, snapshots show
 * the old state. So does the disk, unless it refused the undoing too: then it may hold either state
 * until a commit succeeds. */
int transaction_commit(struct transaction *transaction, struct error *err) MUST_CHECK;
void transaction_abort(struct transaction *transaction);

/* Commits if `rc` is 0; otherwise aborts, and returns `rc`. */
static inline MUST_CHECK int transaction_end(struct transaction *transaction, int rc,
                                             struct error *err)
{
    if (!rc)
        return transaction_commit(transaction, err);
    transaction_abort(transaction);
    return rc;
}

/* Merges the table's small segments, and rewrites all that have deleted rows. */
int store_compact(struct store *store, const char *name, const struct runtime *runtime,
                  struct job *job, struct error *err) MUST_CHECK;

/* Is told of each damaged table, or with NULL of damage that the store has survived. */
typedef int damage_visitor(void *context, const char *table, const struct error *damage,
                           struct error *err);

/* Reads from the disk all that the tables and the trash use, and verifies it. */
int store_check(struct store *store, struct job *job, damage_visitor *visit, void *context,
                struct error *err) MUST_CHECK;

/* Copies one snapshot, with its trash, to a directory that has no files. It writes one file at a
 * time and reads none back. A damaged table is copied as it is, for a check of the copy to find. */
int store_backup(struct store *store, struct vfs *to, struct job *job, struct error *err)
    MUST_CHECK;
