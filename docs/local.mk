dist_doc_DATA += %D%/commands.md
dist_doc_DATA += %D%/encodings.md
dist_doc_DATA += %D%/files.md
dist_doc_DATA += %D%/format.md
dist_doc_DATA += %D%/loading.md
dist_doc_DATA += %D%/sql.md
dist_doc_DATA += %D%/testing.md
dist_doc_DATA += %D%/types.md
dist_doc_DATA += %D%/functions.md %D%/patterns.md
dist_doc_DATA += %D%/execution.md
dist_doc_DATA += %D%/planner.md
dist_doc_DATA += %D%/formats.md
dist_doc_DATA += %D%/guarantees.md
dist_doc_DATA += %D%/listener.md
dist_doc_DATA += %D%/postgresql.md
dist_doc_DATA += %D%/architecture.md %D%/contributing.md %D%/installing.md %D%/settings.md
dist_doc_DATA += %D%/tutorial.md %D%/indexes.md %D%/performance.md %D%/performance.svg

man1_MANS = %D%/colfs.1
EXTRA_DIST += %D%/colfs.1.in
CLEANFILES += %D%/colfs.1

%D%/colfs.1: %D%/colfs.1.in Makefile
	$(fill_in)
