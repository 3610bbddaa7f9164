libstatspool_a_SOURCES += \
	%D%/adapter.c %D%/adapter.h \
	%D%/health.c %D%/health.h \
	%D%/health_requests.c \
	%D%/health_services.c \
	%D%/health_volumes.c \
	%D%/storpool.c %D%/storpool.h \
	%D%/storpool_conf.c %D%/storpool_conf.h \
	%D%/tables.c %D%/tables.h
