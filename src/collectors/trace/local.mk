libstatspool_a_SOURCES += \
	%D%/histogram.c %D%/histogram.h \
	%D%/latency_tracer.h \
	%D%/latencystat.c \
	%D%/process_tracer.h \
	%D%/processstat.c \
	%D%/tables.h \
	%D%/trace.h

check_PROGRAMS += tests/unit/test_histogram

EXTRA_DIST += %D%/in_flight.bpf.h %D%/latency.bpf.c %D%/process.bpf.c
CLEANFILES += \
	%D%/latency.bpf.o %D%/latency.o %D%/latency.skel.h \
	%D%/process.bpf.o %D%/process.o %D%/process.skel.h

if WITH_LIBBPF
libstatspool_a_SOURCES += \
	%D%/latency_tracer.c \
	%D%/process_tracer.c \
	%D%/requirements.c %D%/requirements.h

%D%/latency_tracer.$(OBJEXT): %D%/latency.skel.h
%D%/process_tracer.$(OBJEXT): %D%/process.skel.h

# Version 3 of the instruction set has compare-and-swap.
%D%/latency.skel.h: %D%/latency.bpf.c %D%/in_flight.bpf.h %D%/tables.h $(BPF_INCLUDES)
	$(AM_V_GEN)flags=-mcpu=v3 && $(MAKE_SKELETON)
%D%/process.skel.h: %D%/process.bpf.c %D%/in_flight.bpf.h %D%/tables.h $(BPF_INCLUDES)
	$(AM_V_GEN)flags=-mcpu=v3 && $(MAKE_SKELETON)
else
libstatspool_a_SOURCES += %D%/tracers_absent.c
endif
