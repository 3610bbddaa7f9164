libstatspool_a_SOURCES += \
	%D%/storpool.c %D%/storpool.h \
	%D%/storpool_conf.c %D%/storpool_conf.h \
	%D%/tables.c %D%/tables.h
