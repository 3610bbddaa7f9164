libstatspool_a_SOURCES += \
	%D%/draft.c %D%/draft.h \
	%D%/intake.c %D%/intake.h \
	%D%/merge.c %D%/merge.h \
	%D%/recording.c %D%/recording.h \
	%D%/format/block.c %D%/format/block.h \
	%D%/format/minute.c %D%/format/minute.h \
	%D%/format/numbers.c %D%/format/numbers.h \
	%D%/format/segment.c %D%/format/segment.h \
	%D%/format/segment_writer.c %D%/format/segment_writer.h \
	%D%/format/shape.c %D%/format/shape.h \
	%D%/format/value.c %D%/format/value.h

check_PROGRAMS += tests/unit/test_archive

tests_unit_test_archive_LDFLAGS = -Wl,--wrap=clock_wall,--wrap=clock_mono,--wrap=clock_boot \
	-Wl,--wrap=fsync
