libstatspool_a_SOURCES += \
	%D%/root.c %D%/root.h \
	%D%/volumes.c %D%/volumes.h
