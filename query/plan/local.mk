libquery_a_SOURCES += %D%/access.c %D%/access.h
libquery_a_SOURCES += %D%/explain.c %D%/explain.h
libquery_a_SOURCES += %D%/optimize.c %D%/optimize.h
libquery_a_SOURCES += %D%/plan.h
