libquery_a_SOURCES += %D%/cost.h
libquery_a_SOURCES += %D%/predicate.c %D%/predicate.h
libquery_a_SOURCES += %D%/sample.c %D%/sample.h
libquery_a_SOURCES += %D%/scan.h
libquery_a_SOURCES += %D%/scanner.c
libquery_a_SOURCES += %D%/selector.c %D%/selector.h
libquery_a_SOURCES += %D%/zones.c %D%/zones.h
libquery_a_SOURCES += %D%/join_filter.h
