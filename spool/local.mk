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
