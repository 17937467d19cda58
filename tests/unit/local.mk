# One program a subject: NAME_test.c defines test_suite(), and support.c has main().
check_LIBRARIES = %D%/libsupport.a
%C%_libsupport_a_SOURCES = %D%/support.c %D%/support.h
unit_ldadd = %D%/libsupport.a $(LDADD) $(CHECK_LIBS)

check_PROGRAMS += %D%/codec_test
%C%_codec_test_SOURCES = %D%/codec_test.c %D%/codec_data.c %D%/codec_data.h
%C%_codec_test_LDADD = $(unit_ldadd)
check_LIBRARIES += %D%/libstore_support.a
%C%_libstore_support_a_SOURCES = %D%/store_support.c %D%/store_support.h
check_PROGRAMS += %D%/cache_test %D%/segment_test %D%/store_test %D%/store_fault_test
%C%_cache_test_LDADD = %D%/libstore_support.a $(unit_ldadd)
%C%_segment_test_LDADD = %D%/libstore_support.a $(unit_ldadd)
%C%_store_test_LDADD = %D%/libstore_support.a $(unit_ldadd)
%C%_store_fault_test_LDADD = %D%/libstore_support.a $(unit_ldadd)
%C%_libsupport_a_SOURCES += %D%/random_rows.c %D%/random_rows.h
check_PROGRAMS += %D%/render_test %D%/value_text_test
%C%_render_test_LDADD = $(unit_ldadd)
%C%_value_text_test_LDADD = $(unit_ldadd)
%C%_libstore_support_a_SOURCES += %D%/load_support.c %D%/load_support.h
check_PROGRAMS += %D%/load_test %D%/load_cases_test %D%/load_random_test
%C%_load_test_LDADD = %D%/libstore_support.a $(unit_ldadd)
%C%_load_cases_test_LDADD = %D%/libstore_support.a $(unit_ldadd)
%C%_load_random_test_LDADD = %D%/libstore_support.a $(unit_ldadd)

check_PROGRAMS += %D%/sql_test
%C%_sql_test_LDADD = $(unit_ldadd)
check_PROGRAMS += %D%/parquet_test
%C%_parquet_test_LDADD = %D%/libstore_support.a $(unit_ldadd)
%C%_libstore_support_a_SOURCES += %D%/memory_disk.c %D%/memory_disk.h %D%/store_script.c %D%/store_script.h
check_PROGRAMS += %D%/writers_test
%C%_writers_test_LDADD = $(unit_ldadd)

check_PROGRAMS += %D%/load_append_test %D%/load_formats_test
%C%_load_append_test_LDADD = %D%/libstore_support.a $(unit_ldadd)
%C%_load_formats_test_LDADD = %D%/libstore_support.a $(unit_ldadd)

check_PROGRAMS += %D%/spill_test
%C%_spill_test_LDADD = $(unit_ldadd)
%C%_spill_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=malloc

check_PROGRAMS += %D%/sieve_test
%C%_sieve_test_LDADD = $(unit_ldadd)
