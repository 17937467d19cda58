libquery_a_SOURCES += %D%/suggest.c %D%/suggest.h
libquery_a_SOURCES += %D%/accumulator.h
libquery_a_SOURCES += %D%/accumulator_extreme.c
libquery_a_SOURCES += %D%/accumulator_sum.c
libquery_a_SOURCES += %D%/aggregate.c %D%/aggregate.h
kernel_sources += %D%/accumulator_kernels.c %D%/accumulator_kernels.h
kernel_sources += %D%/reduce_integers.inc
