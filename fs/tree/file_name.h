/* file_name.h: the names of tables as the names of files. */
#pragma once

#include "store/base/common.h"

/* The longest name that FUSE carries. */
enum { FILE_NAME_MAX_BYTES = 1024 };

struct file_name {
    char text[FILE_NAME_MAX_BYTES + 1];
};

/* Percent-encodes `/`, `%`, control characters and a leading `.`. False if it becomes too long. */
bool file_name_encode(const char *name, struct file_name *out) MUST_CHECK;

/* Decodes only what encoding would have written; any other `%` stands for itself. */
struct file_name file_name_decode(const char *encoded);

/* Returns what follows the last `.` and gives what precedes it; NULL if either is missing. */
const char *file_name_split(const char *name, struct file_name *stem);
