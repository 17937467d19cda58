libquery_a_SOURCES += %D%/embedded.c %D%/embedded.h
libquery_a_SOURCES += %D%/query.c %D%/query.h
libquery_a_SOURCES += %D%/session.c %D%/session.h
libquery_a_SOURCES += query/engine.h
