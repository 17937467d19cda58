EXTRA_DIST += %D%/colfs %D%/mount-tests %D%/run %D%/server %D%/server.bats
