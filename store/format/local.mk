libstore_a_SOURCES += %D%/csv_measure.c %D%/csv_write.h
libstore_a_SOURCES += %D%/escape.c %D%/escape.h
kernel_sources += %D%/csv_kernels.c %D%/csv_kernels.h
