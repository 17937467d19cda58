libstore_a_SOURCES += %D%/csv_measure.c %D%/csv_write.c %D%/csv_write.h
libstore_a_SOURCES += %D%/escape.c %D%/escape.h
kernel_sources += %D%/csv_kernels.c %D%/csv_kernels.h
libstore_a_SOURCES += %D%/format.c %D%/format.h
libstore_a_SOURCES += %D%/render.c %D%/render.h
libstore_a_SOURCES += %D%/spell.c %D%/spell.h
libstore_a_SOURCES += %D%/text_map.c %D%/text_map.h
libstore_a_SOURCES += %D%/txt_write.c %D%/txt_write.h
