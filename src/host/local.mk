libstatspool_a_SOURCES += \
	%D%/counter.c %D%/counter.h \
	%D%/kernel_reader.c %D%/kernel_reader.h \
	%D%/root.c %D%/root.h \
	%D%/topology.c %D%/topology.h \
	%D%/volumes.c %D%/volumes.h
