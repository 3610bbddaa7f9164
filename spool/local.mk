libstatspool_a_SOURCES += \
	%D%/batch.c %D%/batch.h \
	%D%/clock_steps.c %D%/clock_steps.h \
	%D%/evict.c %D%/evict.h \
	%D%/filelock.c %D%/filelock.h \
	%D%/fs_ops.c %D%/fs_ops.h \
	%D%/history.c %D%/history.h \
	%D%/history_trim.c %D%/history_trim.h \
	%D%/inspect.c %D%/inspect.h \
	%D%/join.c %D%/join.h \
	%D%/ledger.c %D%/ledger.h \
	%D%/publish.c %D%/publish.h \
	%D%/quarantine.c %D%/quarantine.h \
	%D%/queue.c %D%/queue.h \
	%D%/queue_move.c %D%/queue_move.h \
	%D%/replace.c %D%/replace.h \
	%D%/reserve.c %D%/reserve.h \
	%D%/scan.c %D%/scan.h \
	%D%/spool.c %D%/spool.h \
	%D%/stats.c %D%/stats.h \
	%D%/sweep.c %D%/sweep.h

check_PROGRAMS += tests/unit/test_spool_faults tests/unit/test_clock_steps

# The test stands between the spool and these calls.
tests_unit_test_spool_faults_LDFLAGS = -Wl,--wrap=openat,--wrap=read,--wrap=pread,--wrap=write \
	-Wl,--wrap=fsync,--wrap=fdatasync,--wrap=linkat,--wrap=renameat,--wrap=unlinkat \
	-Wl,--wrap=mkdirat,--wrap=fstatat,--wrap=fcntl,--wrap=flock,--wrap=fdopendir \
	-Wl,--wrap=faccessat,--wrap=clock_mono,--wrap=clock_sleep
