EXTRA_DIST += %D%/__main__.py %D%/comparison.py %D%/expressions.py %D%/files.py %D%/joins.py \
	%D%/queries.py %D%/random_queries.py %D%/requirements.txt %D%/run %D%/tables.py \
	%D%/tpc_queries.py
EXTRA_DIST += %D%/analytics.py
EXTRA_DIST += %D%/formats_out.py %D%/parquet_in.py
EXTRA_DIST += %D%/text_in.py
EXTRA_DIST += %D%/two_engines.py
EXTRA_DIST += %D%/indexes.py
