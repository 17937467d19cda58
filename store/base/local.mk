libstore_a_SOURCES += %D%/vfs.c
