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

BPF_INCLUDES = %D%/kernel.bpf.h %D%/origin.bpf.h %D%/record.h

# The recipe for NAME.skel.h from NAME.bpf.c, with the compiler's further $flags. Linking drops the
# debugging information. The first and last lines spare generated code our checks.
MAKE_SKELETON = $(MKDIR_P) $(@D) && \
	$(BPF_CC) -target bpf -O2 -g -Wall -Wextra $(WERROR) -I$(srcdir)/src $(BPF_CPPFLAGS) \
		-c $(srcdir)/$(@:.skel.h=.bpf.c) -o $(@:.skel.h=.bpf.o) $$flags && \
	$(BPFTOOL) gen object $(@:.skel.h=.o) $(@:.skel.h=.bpf.o) && \
	{ printf '\043pragma GCC system_header // NOLINTBEGIN\n' && \
		$(BPFTOOL) gen skeleton $(@:.skel.h=.o) && echo '// NOLINTEND'; } >$@.new && \
	mv $@.new $@

if WITH_LIBBPF
libstatspool_a_SOURCES += %D%/bpf_support.c %D%/bpf_support.h %D%/tracer.c

# Not among BUILT_SOURCES, which "make dist" would build too.
%D%/tracer.$(OBJEXT): %D%/trace.skel.h

%D%/trace.skel.h: %D%/trace.bpf.c $(BPF_INCLUDES)
	$(AM_V_GEN)flags= && $(MAKE_SKELETON)
else
libstatspool_a_SOURCES += %D%/tracer_absent.c
endif
