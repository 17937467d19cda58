libstore_a_SOURCES += \
	%D%/alp.c \
	%D%/block.h \
	%D%/block_set.h \
	%D%/codec.c \
	%D%/codec.h \
	%D%/distinct.c \
	%D%/distinct.h \
	%D%/encoding.c \
	%D%/encoding.h \
	%D%/fsst.c \
	%D%/fsst.h \
	%D%/fsst_train.c \
	%D%/fsst_wide.c \
	%D%/fsst_wide.h \
	%D%/key_kernels.h \
	%D%/key_range.c \
	%D%/keys.c \
	%D%/keys.h \
	%D%/number_dictionary.c \
	%D%/packed_kernels.h \
	%D%/page_writer.c \
	%D%/page_writer.h \
	%D%/pick.c \
	%D%/pick.h \
	%D%/plain.c \
	%D%/runs.c \
	%D%/runs.h \
	%D%/scaled.c \
	%D%/scheme.h \
	%D%/screen.c \
	%D%/screen.h \
	%D%/text.c \
	%D%/text_dictionary.c
kernel_sources += %D%/key_kernels.c %D%/packed_kernels.c
libstore_a_SOURCES += %D%/sieve.c %D%/sieve.h
