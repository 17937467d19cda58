AC_PREREQ([2.69])
AC_INIT([colfs], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([store/base/error.h])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall])
AM_SILENT_RULES([yes])

# CFLAGS comes last, so the usual -O2 in it would undo the -O3 of the kernels.
: ${CFLAGS=-g}
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_CANONICAL_HOST
AC_C_BIGENDIAN([AC_MSG_ERROR([colfs needs a little-endian machine])])

PKG_CHECK_MODULES([FUSE], [fuse3 >= 3.12])
PKG_CHECK_MODULES([ENGINE], [libzstd yaml-0.1 libxxhash libutf8proc libmd libpcre2-8])
PKG_CHECK_MODULES([CRYPTO], [libcrypto])
PKG_CHECK_MODULES([PARQUET], [zlib snappy liblz4 libbrotlidec])
AC_ARG_WITH([xlsx], [AS_HELP_STRING([--without-xlsx], [leave out xlsx even if libxlsxwriter is there])])
AS_IF([test "$with_xlsx" != no],
      [PKG_CHECK_MODULES([XLSX], [xlsxwriter],
                         [AC_DEFINE([HAVE_XLSXWRITER], [1], [Whether xlsx can be written.])],
                         [AS_IF([test "$with_xlsx" = yes], [AC_MSG_ERROR([libxlsxwriter is missing])])])])
AC_ARG_WITH([libpq], [AS_HELP_STRING([--without-libpq], [leave out --engine even if libpq is there])])
AS_IF([test "$with_libpq" != no],
      [PKG_CHECK_MODULES([PQ], [libpq], [have_libpq=yes],
                         [AS_IF([test "$with_libpq" = yes], [AC_MSG_ERROR([libpq is missing])])])])
AM_CONDITIONAL([HAVE_LIBPQ], [test "$have_libpq" = yes])
PKG_CHECK_MODULES([EDIT], [libedit],
                  [AC_DEFINE([HAVE_LIBEDIT], [1], [Whether colfs sql has a prompt.])], [:])
PKG_CHECK_MODULES([CHECK], [check libcrypto], [],
                  [AC_MSG_NOTICE([Check is missing, so the tests cannot be built])])
AC_CHECK_HEADER([pg_query/pg_query.pb-c.h], [],
                [AC_MSG_ERROR([libpg_query and protobuf-c headers are missing; run contrib/setup deps])])
AC_CHECK_LIB([:libpg_query.a], [pg_query_parse_protobuf], [:],
             [AC_MSG_ERROR([libpg_query.a is missing; run contrib/setup deps])])
AC_SEARCH_LIBS([floor], [m])

# Elsewhere the three kernel libraries are built alike and only the portable one is chosen.
AS_CASE([$host_cpu], [x86_64], [AVX2_CFLAGS=-march=x86-64-v3 AVX512_CFLAGS=-march=x86-64-v4])
AC_SUBST([AVX2_CFLAGS])
AC_SUBST([AVX512_CFLAGS])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR_CFLAGS=-Werror])
AC_SUBST([WERROR_CFLAGS])

AC_ARG_ENABLE([sanitizers],
              [AS_HELP_STRING([--enable-sanitizers=LIST], [build with -fsanitize=LIST])])
AS_CASE([$enable_sanitizers], [""|no], [],
        [SANITIZER_CFLAGS="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all"])
AC_SUBST([SANITIZER_CFLAGS])

# A sanitizer has its own allocator.
AS_IF([test -z "$SANITIZER_CFLAGS"],
      [AC_CHECK_LIB([jemalloc], [mallctl], [],
                    [AC_MSG_ERROR([jemalloc is missing; run contrib/setup deps])])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
