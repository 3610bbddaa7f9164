libstatspool_a_SOURCES += \
	%D%/collector.c %D%/collector.h \
	%D%/point.c %D%/point.h \
	%D%/publisher.c %D%/publisher.h \
	%D%/rollup.c %D%/rollup.h \
	%D%/rollup_figures.c %D%/rollup_figures.h \
	%D%/rollup_keeper.c %D%/rollup_keeper.h \
	%D%/root.c %D%/root.h \
	%D%/roster.c %D%/roster.h \
	%D%/runner.c %D%/runner.h \
	%D%/schedule.c %D%/schedule.h \
	%D%/sink.h

check_PROGRAMS += tests/unit/test_rollup
