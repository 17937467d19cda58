# One program a subject: NAME_test.c defines test_suite(), and support.c has main().
check_LIBRARIES = %D%/libsupport.a
%C%_libsupport_a_SOURCES = %D%/support.c %D%/support.h
unit_ldadd = %D%/libsupport.a $(LDADD) $(CHECK_LIBS)

check_PROGRAMS += %D%/codec_test
%C%_codec_test_SOURCES = %D%/codec_test.c %D%/codec_data.c %D%/codec_data.h
%C%_codec_test_LDADD = $(unit_ldadd)
