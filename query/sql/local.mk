# For capture.c. The linker can redirect calls only within a static library.
LDADD += -l:libpg_query.a
AM_LDFLAGS += -Wl,--wrap=pg_query__parse_result__get_packed_size,--wrap=pg_query__parse_result__pack

libquery_a_SOURCES += \
	%D%/bind_call.c \
	%D%/bind_change.h \
	%D%/bind_expr.c %D%/bind_expr.h \
	%D%/bind_from.c %D%/bind_from.h \
	%D%/bind_insert.c \
	%D%/bind_join.c \
	%D%/bind_operator.c \
	%D%/bind_query.c %D%/bind_query.h \
	%D%/bind_row.c %D%/bind_row.h \
	%D%/bind_table.c \
	%D%/bind_values.c \
	%D%/bind_window.c %D%/bind_window.h \
	%D%/bind_view.c %D%/bind_view.h \
	%D%/binder.h \
	%D%/capture.c %D%/capture.h \
	%D%/group_by.c \
	%D%/grouping.c %D%/grouping.h \
	%D%/lexer.c %D%/lexer.h \
	%D%/literal.c %D%/literal.h \
	%D%/lookup.c %D%/lookup.h \
	%D%/nesting.c %D%/nesting.h \
	%D%/operators.c %D%/operators.h \
	%D%/order_by.c \
	%D%/parse.c %D%/parse.h \
	%D%/query_parts.h \
	%D%/refuse.c %D%/refuse.h \
	%D%/scope.c %D%/scope.h \
	%D%/select_list.c %D%/select_list.h \
	%D%/series.c \
	%D%/set_operation.c %D%/set_operation.h \
	%D%/source.c %D%/source.h \
	%D%/spelling.c %D%/spelling.h \
	%D%/split.c %D%/split.h \
	%D%/statement.c %D%/statement.h \
	%D%/subquery.c %D%/subquery.h \
	%D%/type_names.c %D%/type_names.h \
	%D%/views.c %D%/views.h \
	%D%/with.c %D%/with.h
libquery_a_SOURCES += %D%/bind_alter.c %D%/bind_update.c %D%/definition.c %D%/definition.h
libquery_a_SOURCES += %D%/system.c %D%/system.h query/parameter.h
libquery_a_SOURCES += %D%/bind_index.c
libquery_a_SOURCES += %D%/quote.c %D%/quote.h
