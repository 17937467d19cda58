EXTRA_DIST += %D%/answers.py %D%/mount.py %D%/python %D%/tpc.py
EXTRA_DIST += %D%/tap.py
