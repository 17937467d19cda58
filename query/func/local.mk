libquery_a_SOURCES += %D%/suggest.c %D%/suggest.h
