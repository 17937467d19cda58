EXTRA_DIST += %D%/__main__.py %D%/formats.py %D%/logs.py %D%/measure.py %D%/memory.py \
	%D%/report.py %D%/requirements.txt %D%/run %D%/scenarios.py %D%/suites.py %D%/systems.py \
	%D%/workloads.py
EXTRA_DIST += %D%/__main__.py %D%/measure.py %D%/report.py %D%/requirements.txt %D%/run \
	%D%/suites.py %D%/systems.py %D%/workloads.py
EXTRA_DIST += %D%/formats.py
EXTRA_DIST += %D%/memory.py
EXTRA_DIST += %D%/formats.py %D%/logs.py
EXTRA_DIST += %D%/growth.py
