EXTRA_DIST += %D%/__main__.py %D%/clients.py %D%/protocol.py %D%/server.py %D%/JdbcTest.java
EXTRA_DIST += %D%/requirements.txt %D%/run
