libstatspool_a_SOURCES += \
	%D%/cursor.c %D%/cursor.h \
	%D%/drive_addresses.c %D%/drive_addresses.h \
	%D%/drive_table.c %D%/drive_table.h \
	%D%/event_points.c %D%/event_points.h \
	%D%/kernellog.c %D%/kernellog.h \
	%D%/log_reader.c %D%/log_reader.h \
	%D%/patterns.c %D%/patterns.h
