libstatspool_a_SOURCES += \
	%D%/feed.c %D%/feed.h \
	%D%/foreground.c %D%/foreground.h \
	%D%/periodic.c %D%/periodic.h \
	%D%/probe.c %D%/probe.h \
	%D%/remote.c %D%/remote.h \
	%D%/engine/counters.c %D%/engine/counters.h \
	%D%/engine/engine.c %D%/engine/engine.h \
	%D%/engine/event.c %D%/engine/event.h \
	%D%/engine/group_table.c %D%/engine/group_table.h \
	%D%/engine/stuck_list.c %D%/engine/stuck_list.h \
	%D%/query/query.c %D%/query/query.h \
	%D%/query/syntax.c %D%/query/syntax.h \
	%D%/query/syntax_json.c \
	%D%/query/syntax_text.c \
	%D%/result/merge.c %D%/result/merge.h \
	%D%/result/result.c %D%/result/result.h \
	%D%/result/result_json.c \
	%D%/result/result_table.c \
	%D%/source/ceph/ceph.h \
	%D%/source/ceph/ceph_op.c %D%/source/ceph/ceph_op.h \
	%D%/source/ceph/cephfs_attributes.c \
	%D%/source/ceph/coverage.c \
	%D%/source/ceph/coverage_counter.c %D%/source/ceph/coverage_counter.h \
	%D%/source/ceph/daemon.c %D%/source/ceph/daemon.h \
	%D%/source/ceph/daemon_log.c %D%/source/ceph/daemon_log.h \
	%D%/source/ceph/daemon_set.c %D%/source/ceph/daemon_set.h \
	%D%/source/ceph/in_flight.c %D%/source/ceph/in_flight.h \
	%D%/source/ceph/mds.c \
	%D%/source/ceph/op_queue.c %D%/source/ceph/op_queue.h \
	%D%/source/ceph/osd.c %D%/source/ceph/osd.h \
	%D%/source/ceph/rbd_attributes.c \
	%D%/source/ceph/rgw_attributes.c \
	%D%/source/source.c %D%/source/source.h

check_PROGRAMS += tests/unit/test_ceph tests/unit/test_engine tests/unit/test_query

# Built by contrib/benchmarks/engine.py.
EXTRA_PROGRAMS = contrib/benchmarks/engine
contrib_benchmarks_engine_LDADD = $(statspool_LDADD)
