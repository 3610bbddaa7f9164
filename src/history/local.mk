libstatspool_a_SOURCES += \
	%D%/drive_names.c %D%/drive_names.h \
	%D%/moment.c %D%/moment.h \
	%D%/file_set.c %D%/file_set.h \
	%D%/inventory.c %D%/inventory.h \
	%D%/reader.c %D%/reader.h \
	%D%/resend.c %D%/resend.h \
	%D%/selection.c %D%/selection.h \
	%D%/summary.c %D%/summary.h
