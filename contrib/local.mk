EXTRA_DIST += %D%/setup %D%/venv

distclean-local:
	rm -rf venv
