# Under the prefix, where systemd looks for /usr and /usr/local alike.
systemunitdir = $(prefix)/lib/systemd/system
userunitdir = $(prefix)/lib/systemd/user
systemunit_DATA = %D%/colfs@.service
userunit_DATA = %D%/colfs@.service
EXTRA_DIST += %D%/colfs.yaml %D%/colfs@.service.in
CLEANFILES += %D%/colfs@.service

%D%/colfs@.service: %D%/colfs@.service.in Makefile
	$(fill_in)

# Settings that someone has changed are neither overwritten nor removed.
installed_settings = $(DESTDIR)$(sysconfdir)/colfs.yaml

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(sysconfdir)'
	test -e '$(installed_settings)' || $(INSTALL_DATA) $(srcdir)/%D%/colfs.yaml '$(installed_settings)'

uninstall-local:
	! cmp -s $(srcdir)/%D%/colfs.yaml '$(installed_settings)' || rm '$(installed_settings)'
