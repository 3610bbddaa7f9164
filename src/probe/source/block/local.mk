libstatspool_a_SOURCES += \
	%D%/block.c %D%/block.h \
	%D%/device_attributes.c \
	%D%/device_names.c %D%/device_names.h \
	%D%/origin.bpf.h \
	%D%/process_attributes.c \
	%D%/record.h \
	%D%/stalled_devices.c %D%/stalled_devices.h \
	%D%/tracer.h

EXTRA_DIST += %D%/trace.bpf.c %D%/kernel.bpf.h
CLEANFILES += %D%/trace.bpf.o %D%/trace.o %D%/trace.skel.h

if WITH_LIBBPF
libstatspool_a_SOURCES += %D%/tracer.c

# Not among BUILT_SOURCES, which "make dist" would build too.
%D%/tracer.$(OBJEXT): %D%/trace.skel.h

# Linking drops the debugging information. The first and last lines spare generated code our checks.
%D%/trace.skel.h: %D%/trace.bpf.c %D%/kernel.bpf.h %D%/origin.bpf.h %D%/record.h
	$(AM_V_GEN)$(MKDIR_P) %D%
	$(AM_V_at)$(BPF_CC) -target bpf -O2 -g -Wall -Wextra $(WERROR) $(BPF_CPPFLAGS) \
		-c $(srcdir)/%D%/trace.bpf.c -o %D%/trace.bpf.o
	$(AM_V_at)$(BPFTOOL) gen object %D%/trace.o %D%/trace.bpf.o
	$(AM_V_at){ echo '#pragma GCC system_header // NOLINTBEGIN' && \
		$(BPFTOOL) gen skeleton %D%/trace.o && echo '// NOLINTEND'; } >$@.new
	$(AM_V_at)mv $@.new $@
else
libstatspool_a_SOURCES += %D%/tracer_absent.c
endif
