libstore_a_SOURCES += %D%/axis.c %D%/axis.h
libstore_a_SOURCES += %D%/chart.c %D%/chart.h
libstore_a_SOURCES += %D%/svg_write.c %D%/svg_write.h
