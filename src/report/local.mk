libstatspool_a_SOURCES += \
	%D%/afresh.c \
	%D%/document.c \
	%D%/drive.c %D%/drive.h \
	%D%/recorded.c \
	%D%/records.c %D%/records.h \
	%D%/report.c %D%/report.h \
	%D%/scan.h \
	%D%/standard_names.c %D%/standard_names.h \
	%D%/store.c %D%/store.h
