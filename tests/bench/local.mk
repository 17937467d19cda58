EXTRA_DIST += %D%/__main__.py %D%/measure.py %D%/report.py %D%/requirements.txt %D%/run \
	%D%/suites.py %D%/systems.py %D%/workloads.py
EXTRA_DIST += %D%/formats.py
EXTRA_DIST += %D%/memory.py
EXTRA_DIST += %D%/formats.py %D%/logs.py
