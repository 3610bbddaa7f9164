libstatspool_a_SOURCES += \
	%D%/registry.c %D%/registry.h \
	%D%/ceph/ceph.h \
	%D%/ceph/cephcluster.c \
	%D%/ceph/cephstat.c \
	%D%/ceph/cluster_points.c %D%/ceph/cluster_points.h \
	%D%/exec/exec.c %D%/exec/exec.h \
	%D%/probe/probe.c %D%/probe/probe.h \
	%D%/self/info.c %D%/self/info.h \
	%D%/self/selfstat.c %D%/self/selfstat.h
