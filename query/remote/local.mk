if HAVE_LIBPQ
libquery_a_SOURCES += %D%/catalogue.c %D%/catalogue.h
libquery_a_SOURCES += %D%/decode.c %D%/decode.h
libquery_a_SOURCES += %D%/link.c %D%/link.h
libquery_a_SOURCES += %D%/load.c %D%/load.h
libquery_a_SOURCES += %D%/query.c %D%/query.h
libquery_a_SOURCES += %D%/receive.c %D%/receive.h
libquery_a_SOURCES += %D%/remote.c %D%/remote.h
libquery_a_SOURCES += %D%/scratch.c %D%/scratch.h
libquery_a_SOURCES += %D%/send.c %D%/send.h
libquery_a_SOURCES += %D%/session.c %D%/session.h
libquery_a_SOURCES += %D%/spooled_rows.c %D%/spooled_rows.h
libquery_a_SOURCES += %D%/stamp.c %D%/stamp.h
libquery_a_SOURCES += %D%/table.c %D%/table.h
libquery_a_SOURCES += %D%/table_rows.c %D%/table_rows.h
libquery_a_SOURCES += %D%/translate.c %D%/translate.h
libquery_a_SOURCES += %D%/trash.c %D%/trash.h
libquery_a_SOURCES += %D%/types.c %D%/types.h
else
libquery_a_SOURCES += %D%/absent.c
endif
