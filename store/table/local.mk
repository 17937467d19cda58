libstore_a_SOURCES += \
	%D%/append.c %D%/append.h \
	%D%/backup.c \
	%D%/cache.c %D%/cache.h \
	%D%/column_reader.c %D%/column_reader.h \
	%D%/column_runs.c %D%/column_runs.h \
	%D%/commit.c \
	%D%/commit_log.c %D%/commit_log.h \
	%D%/compaction.c %D%/compaction.h \
	%D%/conflict.c \
	%D%/constraints.c %D%/constraints.h \
	%D%/duplicates.c %D%/duplicates.h \
	%D%/fields.c %D%/fields.h \
	%D%/footer.c %D%/footer.h \
	%D%/maintenance.c \
	%D%/manifest.c %D%/manifest.h \
	%D%/record.h \
	%D%/record_read.c \
	%D%/record_write.c \
	%D%/rewrite.c %D%/rewrite.h \
	%D%/row_group.h \
	%D%/row_set.c %D%/row_set.h \
	%D%/segment.c %D%/segment.h \
	%D%/segment_builder.c %D%/segment_builder.h \
	%D%/segment_file.c %D%/segment_file.h \
	%D%/segment_state.h \
	%D%/segment_view.c %D%/segment_view.h \
	%D%/segment_writer.c \
	%D%/sketch.c %D%/sketch.h \
	%D%/state.c %D%/state.h \
	%D%/statistics.c %D%/statistics.h \
	%D%/store.c %D%/store.h \
	%D%/store_state.h \
	%D%/table.c %D%/table.h \
	%D%/table_state.h \
	%D%/transaction.c \
	%D%/upsert.c %D%/upsert.h \
	%D%/widen.c %D%/widen.h \
	%D%/zone_kernels.h
kernel_sources += %D%/zone_kernels.c
kernel_sources += %D%/checksum_kernels.c %D%/checksum_kernels.h
