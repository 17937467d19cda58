if HAVE_CHECK
include %D%/unit/local.mk
endif
