libstatspool_a_SOURCES += \
	%D%/check.c \
	%D%/command.c %D%/command.h \
	%D%/commands.h \
	%D%/db_init.c \
	%D%/describe.c \
	%D%/downsample.c \
	%D%/flush.c \
	%D%/history_flags.c %D%/history_flags.h \
	%D%/output.c %D%/output.h \
	%D%/reload.c \
	%D%/replay.c \
	%D%/mute.c \
	%D%/report.c \
	%D%/run.c \
	%D%/sample.c \
	%D%/server_flags.c %D%/server_flags.h \
	%D%/snapshot.c \
	%D%/spool.c \
	%D%/status.c \
	%D%/status_text.c %D%/status_text.h \
	%D%/write.c \
	%D%/history/contents.c %D%/history/contents.h \
	%D%/history/field_lookup.c %D%/history/field_lookup.h \
	%D%/history/history.c \
	%D%/history/points.c %D%/history/points.h \
	%D%/history/summary_text.c %D%/history/summary_text.h \
	%D%/ontap/common.c %D%/ontap/common.h \
	%D%/ontap/list.c \
	%D%/ontap/report.c \
	%D%/probe/adhoc.c \
	%D%/probe/common.c %D%/probe/common.h \
	%D%/probe/feed.c \
	%D%/probe/run.c
