libstatspool_a_SOURCES += \
	%D%/bisect.c %D%/bisect.h \
	%D%/channel.c %D%/channel.h \
	%D%/clinic.c %D%/clinic.h \
	%D%/endpoint.c %D%/endpoint.h \
	%D%/listing.c %D%/listing.h \
	%D%/sender.c %D%/sender.h \
	%D%/trial.c %D%/trial.h \
	%D%/verdict.c %D%/verdict.h

check_PROGRAMS += tests/unit/test_bisect tests/unit/test_verdict
