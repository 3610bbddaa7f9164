libstatspool_a_SOURCES += \
	%D%/collectors.h \
	%D%/engine.c %D%/engine.h \
	%D%/event.h \
	%D%/groups.c %D%/groups.h \
	%D%/hosts.c %D%/hosts.h \
	%D%/merge.c %D%/merge.h \
	%D%/probe.c %D%/probe.h \
	%D%/query.c %D%/query.h \
	%D%/result.c %D%/result.h \
	%D%/result_json.c \
	%D%/result_table.c \
	%D%/section.c \
	%D%/source.c %D%/source.h \
	%D%/syntax.c %D%/syntax.h \
	%D%/syntax_json.c \
	%D%/syntax_text.c \
	%D%/tally.c %D%/tally.h \
	%D%/ceph/asok.c %D%/ceph/asok.h \
	%D%/ceph/catalog.c %D%/ceph/catalog.h \
	%D%/ceph/ceph.h \
	%D%/ceph/cephfs.c \
	%D%/ceph/cephstat.c \
	%D%/ceph/coverage.c \
	%D%/ceph/daemon.c %D%/ceph/daemon.h \
	%D%/ceph/description.c %D%/ceph/description.h \
	%D%/ceph/history.c %D%/ceph/history.h \
	%D%/ceph/lease.c %D%/ceph/lease.h \
	%D%/ceph/mds.c \
	%D%/ceph/mds_names.c %D%/ceph/mds_names.h \
	%D%/ceph/names.c %D%/ceph/names.h \
	%D%/ceph/osd.c %D%/ceph/osd.h \
	%D%/ceph/rbd.c \
	%D%/ceph/rgw.c \
	%D%/ceph/tail.c %D%/ceph/tail.h \
	%D%/ceph/watch.c %D%/ceph/watch.h

check_PROGRAMS += tests/unit/test_ceph tests/unit/test_engine tests/unit/test_query

# Built by contrib/benchmarks/engine.py.
EXTRA_PROGRAMS = contrib/benchmarks/engine
contrib_benchmarks_engine_LDADD = $(statspool_LDADD)
