libstore_a_SOURCES += \
	%D%/append.c %D%/append.h %D%/widen.c \
	%D%/segment_builder.c %D%/segment_builder.h \
	%D%/cache.c %D%/cache.h \
	%D%/column_reader.c %D%/column_reader.h \
	%D%/compressor.c %D%/compressor.h \
	%D%/footer.c %D%/footer.h \
	%D%/manifest.c %D%/manifest.h \
	%D%/row_group.h \
	%D%/segment.c %D%/segment.h %D%/segment_state.h \
	%D%/segment_file.c %D%/segment_file.h \
	%D%/segment_writer.c \
	%D%/sketch.c %D%/sketch.h \
	%D%/state.c %D%/state.h \
	%D%/statistics.c %D%/statistics.h \
	%D%/store.c %D%/store.h %D%/store_state.h \
	%D%/table.c %D%/table.h %D%/table_state.h \
	%D%/transaction.c \
	%D%/wire.c %D%/wire.h \
	%D%/zone_kernels.h
kernel_sources += %D%/zone_kernels.c
