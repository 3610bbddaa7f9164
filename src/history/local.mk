libstatspool_a_SOURCES += \
	%D%/file_set.c %D%/file_set.h \
	%D%/inventory.c %D%/inventory.h \
	%D%/reader.c %D%/reader.h \
	%D%/resend.c %D%/resend.h \
	%D%/selection.c %D%/selection.h \
	%D%/summary.c %D%/summary.h
