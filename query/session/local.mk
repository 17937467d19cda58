libquery_a_SOURCES += %D%/embedded.c %D%/embedded.h
libquery_a_SOURCES += %D%/query.c %D%/query.h
libquery_a_SOURCES += %D%/session.c %D%/session.h
libquery_a_SOURCES += query/engine.h
libquery_a_SOURCES += %D%/load.c %D%/load.h %D%/load_state.h
libquery_a_SOURCES += %D%/load_body.c %D%/load_insert.c %D%/load_tail.c %D%/load_work.c
libquery_a_SOURCES += %D%/load_text.c %D%/load_text.h
libquery_a_SOURCES += %D%/query_store.c %D%/query_store.h
