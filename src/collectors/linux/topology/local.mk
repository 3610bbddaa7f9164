libstatspool_a_SOURCES += \
	%D%/edges.c %D%/edges.h \
	%D%/topology.c %D%/topology.h
