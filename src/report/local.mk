libstatspool_a_SOURCES += \
	%D%/capacity.c \
	%D%/checks.c %D%/checks.h \
	%D%/drive_peers.c \
	%D%/episode.c %D%/episode.h \
	%D%/findings.c %D%/findings.h \
	%D%/gaps.c \
	%D%/io_load.c %D%/io_load.h \
	%D%/latency_spikes.c \
	%D%/metrics.c %D%/metrics.h \
	%D%/node_history.c %D%/node_history.h \
	%D%/report.c %D%/report.h \
	%D%/rules.c %D%/rules.h \
	%D%/standard_names.c %D%/standard_names.h

check_PROGRAMS += tests/unit/test_report
