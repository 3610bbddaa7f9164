libstatspool_a_SOURCES += \
	%D%/backlog.c %D%/backlog.h \
	%D%/bisect.c %D%/bisect.h \
	%D%/delivery_accounting.c %D%/delivery_accounting.h \
	%D%/endpoint.c %D%/endpoint.h \
	%D%/endpoint_check.c %D%/endpoint_check.h \
	%D%/job_files.c %D%/job_files.h \
	%D%/known_faults.c %D%/known_faults.h \
	%D%/outcome.c %D%/outcome.h \
	%D%/policy.c %D%/policy.h \
	%D%/queue_scan.c %D%/queue_scan.h \
	%D%/request_size.c %D%/request_size.h \
	%D%/sender.c %D%/sender.h \
	%D%/throughput.c %D%/throughput.h \
	%D%/verdict.h \
	%D%/protocol/influx.c \
	%D%/protocol/influx_reply.c %D%/protocol/influx_reply.h \
	%D%/protocol/prometheus.c \
	%D%/protocol/protocol.h \
	%D%/protocol/reply.c %D%/protocol/reply.h \
	%D%/protocol/write_request.c %D%/protocol/write_request.h

check_PROGRAMS += tests/unit/test_influx_reply tests/unit/test_policy
