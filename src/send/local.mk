libstatspool_a_SOURCES += \
	%D%/delivery_accounting.c %D%/delivery_accounting.h \
	%D%/endpoint.c %D%/endpoint.h \
	%D%/endpoint_check.c %D%/endpoint_check.h \
	%D%/job_files.c %D%/job_files.h \
	%D%/outcome.c %D%/outcome.h \
	%D%/queue_scan.c %D%/queue_scan.h \
	%D%/search.h \
	%D%/sender.c %D%/sender.h \
	%D%/verdict.h \
	%D%/policy/health.c %D%/policy/health.h \
	%D%/policy/job.c %D%/policy/job.h \
	%D%/policy/policy.c %D%/policy/policy.h \
	%D%/policy/recent_losses.c %D%/policy/recent_losses.h \
	%D%/policy/request_size.c %D%/policy/request_size.h \
	%D%/policy/throughput.c %D%/policy/throughput.h \
	%D%/policy/worklist.c %D%/policy/worklist.h \
	%D%/protocol/protocol.c %D%/protocol/protocol.h \
	%D%/protocol/reply.c %D%/protocol/reply.h \
	%D%/protocol/influx/bisect.c %D%/protocol/influx/bisect.h \
	%D%/protocol/influx/influx.c \
	%D%/protocol/influx/influx_reply.c %D%/protocol/influx/influx_reply.h \
	%D%/protocol/influx/known_faults.c %D%/protocol/influx/known_faults.h \
	%D%/protocol/prometheus/append_search.c %D%/protocol/prometheus/append_search.h \
	%D%/protocol/prometheus/horizon.c %D%/protocol/prometheus/horizon.h \
	%D%/protocol/prometheus/inquiry.c %D%/protocol/prometheus/inquiry.h \
	%D%/protocol/prometheus/metric_log.c %D%/protocol/prometheus/metric_log.h \
	%D%/protocol/prometheus/metric_names.c %D%/protocol/prometheus/metric_names.h \
	%D%/protocol/prometheus/parts.c %D%/protocol/prometheus/parts.h \
	%D%/protocol/prometheus/prometheus.c \
	%D%/protocol/prometheus/prometheus_reply.c %D%/protocol/prometheus/prometheus_reply.h \
	%D%/protocol/prometheus/round.c %D%/protocol/prometheus/round.h \
	%D%/protocol/prometheus/sample_set.c %D%/protocol/prometheus/sample_set.h \
	%D%/protocol/prometheus/sample_set_read.c \
	%D%/protocol/prometheus/store_memory.c %D%/protocol/prometheus/store_memory.h \
	%D%/protocol/prometheus/write_request.c %D%/protocol/prometheus/write_request.h

check_PROGRAMS += tests/unit/test_influx_reply tests/unit/test_prometheus_reply \
	tests/unit/test_policy
if WITH_SNAPPY
check_PROGRAMS += tests/unit/test_remote_write
endif

tests_unit_test_policy_SOURCES = tests/unit/test_policy.c tests/unit/simulation.c
tests_unit_test_remote_write_SOURCES = tests/unit/test_remote_write.c tests/unit/simulation.c
