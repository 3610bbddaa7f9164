libstatspool_a_SOURCES += \
	%D%/backoff.c %D%/backoff.h \
	%D%/buf.c %D%/buf.h \
	%D%/clock.c %D%/clock.h \
	%D%/error.c %D%/error.h \
	%D%/file.c %D%/file.h \
	%D%/gzip.c %D%/gzip.h \
	%D%/jsonmake.c %D%/jsonmake.h \
	%D%/jsonread.h \
	%D%/log.c %D%/log.h \
	%D%/loop.c %D%/loop.h \
	%D%/map.c %D%/map.h \
	%D%/mem.c %D%/mem.h \
	%D%/notify.c %D%/notify.h \
	%D%/program.c %D%/program.h \
	%D%/random.c %D%/random.h \
	%D%/record.c %D%/record.h \
	%D%/seal.c %D%/seal.h \
	%D%/span.c %D%/span.h \
	%D%/strlist.c %D%/strlist.h \
	%D%/text.c %D%/text.h \
	%D%/title.c %D%/title.h
