libstatspool_a_SOURCES += \
	%D%/backlog.c %D%/backlog.h \
	%D%/delivery_accounting.c %D%/delivery_accounting.h \
	%D%/endpoint.c %D%/endpoint.h \
	%D%/endpoint_check.c %D%/endpoint_check.h \
	%D%/health.c %D%/health.h \
	%D%/job.c %D%/job.h \
	%D%/job_files.c %D%/job_files.h \
	%D%/outcome.c %D%/outcome.h \
	%D%/policy.c %D%/policy.h \
	%D%/queue_scan.c %D%/queue_scan.h \
	%D%/recent_losses.c %D%/recent_losses.h \
	%D%/request_size.c %D%/request_size.h \
	%D%/search.h \
	%D%/sender.c %D%/sender.h \
	%D%/throughput.c %D%/throughput.h \
	%D%/verdict.h \
	%D%/protocol/protocol.c %D%/protocol/protocol.h \
	%D%/protocol/reply.c %D%/protocol/reply.h \
	%D%/protocol/influx/bisect.c %D%/protocol/influx/bisect.h \
	%D%/protocol/influx/influx.c \
	%D%/protocol/influx/influx_reply.c %D%/protocol/influx/influx_reply.h \
	%D%/protocol/influx/known_faults.c %D%/protocol/influx/known_faults.h \
	%D%/protocol/prometheus/append_search.c %D%/protocol/prometheus/append_search.h \
	%D%/protocol/prometheus/horizon.c %D%/protocol/prometheus/horizon.h \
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
	tests/unit/test_policy tests/unit/test_remote_write

tests_unit_test_policy_SOURCES = tests/unit/test_policy.c tests/unit/simulation.c
tests_unit_test_remote_write_SOURCES = tests/unit/test_remote_write.c tests/unit/simulation.c
