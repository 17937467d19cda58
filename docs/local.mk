EXTRA_DIST += %D%/commands.md
EXTRA_DIST += %D%/encodings.md
EXTRA_DIST += %D%/files.md
EXTRA_DIST += %D%/format.md
EXTRA_DIST += %D%/loading.md
EXTRA_DIST += %D%/sql.md
EXTRA_DIST += %D%/testing.md
EXTRA_DIST += %D%/types.md
