# One non-recursive build. Each folder's local.mk appends to the variables set here.

AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(top_srcdir) $(ENGINE_CFLAGS) $(PQ_CFLAGS)
AM_CFLAGS = -O2 -std=gnu17 -pthread -ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers \
	$(WERROR_CFLAGS) $(SANITIZER_CFLAGS)
AM_LDFLAGS =
ARFLAGS = cr

noinst_LIBRARIES = libquery.a libstore.a libportable.a libavx2.a libavx512.a
libquery_a_SOURCES =
libstore_a_SOURCES =

# Kernels are compiled once for each instruction set; see store/base/isa.h.
kernel_sources =
kernel_cflags = $(AM_CFLAGS) -O3 -ftree-vectorize -Wno-psabi
libportable_a_SOURCES = $(kernel_sources)
libportable_a_CFLAGS = $(kernel_cflags) -DISA_SUFFIX=portable
libavx2_a_SOURCES = $(kernel_sources)
libavx2_a_CFLAGS = $(kernel_cflags) -DISA_SUFFIX=avx2 $(AVX2_CFLAGS)
libavx512_a_SOURCES = $(kernel_sources)
libavx512_a_CFLAGS = $(kernel_cflags) -DISA_SUFFIX=avx512 $(AVX512_CFLAGS)

LDADD = $(noinst_LIBRARIES) $(ENGINE_LIBS)

bin_PROGRAMS =
check_PROGRAMS =
EXTRA_DIST = LICENSE ruff.toml
dist_doc_DATA = README.md CHANGELOG.md
CLEANFILES =

# Makes a file from its .in. Directories are known only now, since make may override them.
fill_in = $(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|@bindir[@]|$(bindir)|g' \
	-e 's|@sysconfdir[@]|$(sysconfdir)|g' -e 's|@docdir[@]|$(docdir)|g' \
	-e 's|@VERSION[@]|$(VERSION)|g' $(srcdir)/$@.in >$@

include store/base/local.mk
include store/vector/local.mk
include store/codec/local.mk
include store/format/local.mk
include store/format/chart/local.mk
include store/format/parquet/local.mk
include store/table/local.mk
include store/index/local.mk
include query/func/local.mk
include query/scan/local.mk
include query/plan/local.mk
include query/sql/local.mk
include query/exec/local.mk
include query/session/local.mk
include query/remote/local.mk
include fs/local.mk
include tests/local.mk
include contrib/local.mk
include docs/local.mk
include etc/local.mk

uninstall-hook:
	test ! -d '$(DESTDIR)$(docdir)' || find '$(DESTDIR)$(docdir)' -type d -empty -delete
