libstore_a_SOURCES += \
	%D%/column_index.c %D%/column_index.h \
	%D%/index_build.c %D%/index_build.h \
	%D%/index_cursor.c %D%/index_cursor.h \
	%D%/postings.c %D%/postings.h \
	%D%/totals.c %D%/totals.h
