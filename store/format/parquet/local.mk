AM_CPPFLAGS += $(PARQUET_CFLAGS)
LDADD += $(PARQUET_LIBS)
libstore_a_SOURCES += %D%/chunk_pages.c %D%/chunk_writer.c %D%/chunk_writer.h
libstore_a_SOURCES += %D%/hybrid.c %D%/hybrid.h %D%/spec.h %D%/thrift.c %D%/thrift.h
libstore_a_SOURCES += %D%/write.c %D%/write.h
