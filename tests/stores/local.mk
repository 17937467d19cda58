EXTRA_DIST += %D%/make %D%/encodings.awk %D%/types.csv
EXTRA_DIST += %D%/0.1.0.tar.zst
