check_PROGRAMS += %D%/runner
%C%_runner_SOURCES = %D%/runner.c %D%/answer.c %D%/answer.h %D%/generate.c %D%/generate.h \
	%D%/record.c %D%/record.h %D%/script.c %D%/script.h
%C%_runner_LDADD = $(LDADD) $(CHECK_LIBS)

EXTRA_DIST += %D%/aggregates.test %D%/expressions.test %D%/limits.test %D%/names.test \
	%D%/planner.test %D%/plans.test %D%/scans.test %D%/select.test %D%/tables.test %D%/unsupported.test
EXTRA_DIST += %D%/functions.test
EXTRA_DIST += %D%/regex.test %D%/repeats.test
check_PROGRAMS += %D%/reference
EXTRA_DIST += %D%/grouping_sets.test %D%/many_rows.test %D%/statistics.test %D%/windows.test
EXTRA_DIST += %D%/dates.test
EXTRA_DIST += %D%/index_totals.test %D%/joins.test
EXTRA_DIST += %D%/cases.test %D%/clauses.test %D%/from.test %D%/insert_select.test \
	%D%/sets.test %D%/subqueries.test %D%/with.test %D%/sqllogictest
EXTRA_DIST += %D%/join_filters.test %D%/sources.test
EXTRA_DIST += %D%/alter.test %D%/changes.test %D%/keys.test %D%/transactions.test
EXTRA_DIST += %D%/fast_paths.test
EXTRA_DIST += %D%/group_totals.test
EXTRA_DIST += %D%/indexes.test %D%/pushdown.test
EXTRA_DIST += %D%/corners.test
