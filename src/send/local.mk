libstatspool_a_SOURCES += \
	%D%/bisect.c %D%/bisect.h \
	%D%/delivery.c %D%/delivery.h \
	%D%/endpoint.c %D%/endpoint.h \
	%D%/endpoint_test.c %D%/endpoint_test.h \
	%D%/queue_scan.c %D%/queue_scan.h \
	%D%/retry_queue.c %D%/retry_queue.h \
	%D%/sender.c %D%/sender.h \
	%D%/verdict.c %D%/verdict.h

check_PROGRAMS += tests/unit/test_bisect tests/unit/test_verdict
