include %D%/unit/local.mk
include %D%/sql/local.mk
include %D%/harness/local.mk
include %D%/mount/local.mk
include %D%/stores/local.mk
include %D%/crash/local.mk
include %D%/oracle/local.mk
include %D%/remote/local.mk
include %D%/listener/local.mk
include %D%/fuzz/local.mk
include %D%/bench/local.mk

EXTRA_DIST += %D%/release %D%/run %D%/tally.awk

.PHONY: test-programs
test-programs: config.h
	@$(MAKE) $(AM_MAKEFLAGS) all-am $(check_PROGRAMS)

check-local:
	@$(srcdir)/%D%/run .

mostlyclean-local:
	rm -rf test-logs
