libstatspool_a_SOURCES += \
	%D%/aside.c %D%/aside.h \
	%D%/batch.c %D%/batch.h \
	%D%/census.c %D%/census.h \
	%D%/claim.c %D%/claim.h \
	%D%/disk.c %D%/disk.h \
	%D%/evict.c %D%/evict.h \
	%D%/join.c %D%/join.h \
	%D%/ledger.c %D%/ledger.h \
	%D%/move.c %D%/move.h \
	%D%/publish.c %D%/publish.h \
	%D%/queue.c %D%/queue.h \
	%D%/reserve.c %D%/reserve.h \
	%D%/spool.c %D%/spool.h \
	%D%/sweep.c %D%/sweep.h

check_PROGRAMS += tests/unit/test_spool_faults

# The test stands between the spool and these calls.
tests_unit_test_spool_faults_LDFLAGS = -Wl,--wrap=openat,--wrap=read,--wrap=pread,--wrap=write \
	-Wl,--wrap=fsync,--wrap=fdatasync,--wrap=linkat,--wrap=renameat,--wrap=unlinkat \
	-Wl,--wrap=mkdirat,--wrap=fstatat,--wrap=fcntl,--wrap=flock,--wrap=fdopendir
