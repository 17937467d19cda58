/* log.h: the file `log`, and the way of a sentence to it and to a terminal. */
#pragma once

#include "fs/tree/node.h"

extern const struct node_kind log_kind;

void log_error(struct tree *tree, const struct error *err);

/* Prints it on the caller's terminal, if there is one. It never waits. */
void tell_caller(struct call *call, const struct error *err);

/* The path of the node within the mount, cut to fit. */
void node_path(const struct node *node, char *path, size_t capacity);

/* Logs the notes of a load into `directory`'s entry `name`, and prints them unless `terminal` is
 * -1. */
void log_notes(struct tree *tree, const struct load_report *report, const struct node *directory,
               const char *name, int terminal);

/* Puts the path of the node, or of its entry `name`, before the message. */
void error_locate(struct error *err, const struct node *node, const char *name);

/* If `rc` is a failure with a sentence in the call, locates it, logs it and tells the caller.
 * Returns `rc`. */
int report(struct call *call, const struct node *node, const char *name, int rc);
/* Likewise for a closer, which may have no standard error any more, and for a release. */
int report_to_opener(struct call *call, const struct handle *handle, int rc);
