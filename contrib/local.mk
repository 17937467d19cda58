EXTRA_DIST += %D%/setup %D%/venv
EXTRA_DIST += %D%/examples/Jdbc.java

distclean-local:
	rm -rf venv
