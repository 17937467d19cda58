EXTRA_DIST += %D%/run %D%/__main__.py %D%/requirements.txt %D%/text_target.h
EXTRA_DIST += %D%/csv.c %D%/csv.seed %D%/json.c %D%/json.seed
EXTRA_DIST += %D%/parquet.c %D%/segment.c %D%/sql.c
EXTRA_DIST += %D%/messages.c %D%/messages.seed
