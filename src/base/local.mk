if WITH_SNAPPY
libstatspool_a_SOURCES += %D%/codec/snappy_block.c
else
libstatspool_a_SOURCES += %D%/codec/snappy_block_absent.c
endif

libstatspool_a_SOURCES += \
	%D%/backoff.c %D%/backoff.h \
	%D%/buf.c %D%/buf.h \
	%D%/clock.c %D%/clock.h \
	%D%/error.c %D%/error.h \
	%D%/log.c %D%/log.h \
	%D%/lookup.h \
	%D%/mem.c %D%/mem.h \
	%D%/random.c %D%/random.h \
	%D%/span.c %D%/span.h \
	%D%/suggest.c %D%/suggest.h \
	%D%/text.c %D%/text.h \
	%D%/timeparse.c %D%/timeparse.h \
	%D%/codec/gzip.c %D%/codec/gzip.h \
	%D%/codec/json_build.c %D%/codec/json_build.h \
	%D%/codec/json_read.c %D%/codec/json_read.h \
	%D%/codec/json_scanner.c %D%/codec/json_scanner.h \
	%D%/codec/snappy_block.h \
	%D%/containers/grid.c %D%/containers/grid.h \
	%D%/containers/hash_set.c %D%/containers/hash_set.h \
	%D%/containers/heap.c %D%/containers/heap.h \
	%D%/containers/map.c %D%/containers/map.h \
	%D%/containers/strlist.c %D%/containers/strlist.h \
	%D%/io/blocking_call.c %D%/io/blocking_call.h \
	%D%/io/file.c %D%/io/file.h \
	%D%/io/loop.c %D%/io/loop.h \
	%D%/io/statefile.c %D%/io/statefile.h \
	%D%/io/unix_socket.c %D%/io/unix_socket.h \
	%D%/process/capability.c %D%/process/capability.h \
	%D%/process/environment.c %D%/process/environment.h \
	%D%/process/kept_program.c %D%/process/kept_program.h \
	%D%/process/library.c %D%/process/library.h \
	%D%/process/proctitle.c %D%/process/proctitle.h \
	%D%/process/sealed.c %D%/process/sealed.h \
	%D%/process/status_slot.c %D%/process/status_slot.h \
	%D%/process/subprocess.c %D%/process/subprocess.h \
	%D%/process/systemd_notify.c %D%/process/systemd_notify.h
