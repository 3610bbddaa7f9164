libstatspool_a_SOURCES += \
	%D%/backoff.c %D%/backoff.h \
	%D%/blocking_call.c %D%/blocking_call.h \
	%D%/buf.c %D%/buf.h \
	%D%/capability.h \
	%D%/clock.c %D%/clock.h \
	%D%/error.c %D%/error.h \
	%D%/file.c %D%/file.h \
	%D%/gzip.c %D%/gzip.h \
	%D%/json_build.c %D%/json_build.h \
	%D%/json_read.c %D%/json_read.h \
	%D%/log.c %D%/log.h \
	%D%/lookup.h \
	%D%/loop.c %D%/loop.h \
	%D%/map.c %D%/map.h \
	%D%/mem.c %D%/mem.h \
	%D%/proctitle.c %D%/proctitle.h \
	%D%/random.c %D%/random.h \
	%D%/span.c %D%/span.h \
	%D%/statefile.c %D%/statefile.h \
	%D%/status.c %D%/status.h \
	%D%/strlist.c %D%/strlist.h \
	%D%/subprocess.c %D%/subprocess.h \
	%D%/systemd_notify.c %D%/systemd_notify.h \
	%D%/text.c %D%/text.h \
	%D%/timeparse.c %D%/timeparse.h \
	%D%/unix_socket.c %D%/unix_socket.h
