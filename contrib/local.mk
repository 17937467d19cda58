EXTRA_DIST += %D%/setup %D%/venv %D%/deb

sbin_SCRIPTS = %D%/mount.fuse.colfs
EXTRA_DIST += %D%/mount.fuse.colfs.in
CLEANFILES += %D%/mount.fuse.colfs

%D%/mount.fuse.colfs: %D%/mount.fuse.colfs.in Makefile
	$(fill_in)

bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
dist_bashcompletion_DATA = %D%/completion/colfs.bash
dist_zshcompletion_DATA = %D%/completion/_colfs

examplesdir = $(docdir)/examples
dist_examples_SCRIPTS = %D%/examples/explore %D%/examples/live-log %D%/examples/nightly
dist_examples_SCRIPTS += %D%/examples/query.py
dist_examples_DATA = %D%/examples/Jdbc.java %D%/examples/report.mk

distclean-local:
	rm -rf venv
