libstatspool_a_SOURCES += \
	%D%/check.c \
	%D%/command.c %D%/command.h \
	%D%/commands.h \
	%D%/conflicts.c %D%/conflicts.h \
	%D%/db.c \
	%D%/downsample.c \
	%D%/flush.c \
	%D%/offline.c %D%/offline.h \
	%D%/ontap.c %D%/ontap.h \
	%D%/ontap_list.c \
	%D%/ontap_report.c \
	%D%/output.c %D%/output.h \
	%D%/probe.c \
	%D%/probe_added.c \
	%D%/probe_feed.c \
	%D%/probing.c %D%/probing.h \
	%D%/replay.c \
	%D%/run.c \
	%D%/sample.c \
	%D%/server.c %D%/server.h \
	%D%/snapshot.c \
	%D%/spool.c \
	%D%/status.c \
	%D%/status_text.c %D%/status_text.h \
	%D%/write.c
