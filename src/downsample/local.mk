libstatspool_a_SOURCES += \
	%D%/checkpoint.c %D%/checkpoint.h \
	%D%/database.c %D%/database.h \
	%D%/database_setup.c %D%/database_setup.h \
	%D%/influxql.c %D%/influxql.h \
	%D%/measurement_pass.c %D%/measurement_pass.h \
	%D%/retention.c %D%/retention.h \
	%D%/scheduler.c %D%/scheduler.h \
	%D%/statements.c %D%/statements.h
