libquery_a_SOURCES += %D%/lexer.c %D%/lexer.h %D%/split.c %D%/split.h %D%/statement.h
