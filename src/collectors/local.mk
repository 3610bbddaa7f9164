libstatspool_a_SOURCES += \
	%D%/table.c %D%/table.h \
	%D%/ceph/ceph.h \
	%D%/ceph/cephstat.c \
	%D%/exec/exec.c %D%/exec/exec.h \
	%D%/probe/probe.c %D%/probe/probe.h \
	%D%/self/selfstat.c %D%/self/selfstat.h
