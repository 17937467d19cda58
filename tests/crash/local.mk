EXTRA_DIST += %D%/__main__.py %D%/clients.py %D%/files.py %D%/kills.py %D%/model.py %D%/run
