libstatspool_a_SOURCES += \
	%D%/database.c %D%/database.h \
	%D%/influxql.c %D%/influxql.h \
	%D%/memo.c %D%/memo.h \
	%D%/policies.c %D%/policies.h \
	%D%/scheduler.c %D%/scheduler.h \
	%D%/setup.c %D%/setup.h \
	%D%/statements.c %D%/statements.h \
	%D%/walk.c %D%/walk.h
