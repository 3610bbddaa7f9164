libstatspool_a_SOURCES += \
	%D%/storpool.c %D%/storpool.h \
	%D%/tables.c %D%/tables.h
