libstatspool_a_SOURCES += \
	%D%/checkpoint.c \
	%D%/checks/capacity.c \
	%D%/checks/causes.c \
	%D%/checks/ceph.c \
	%D%/checks/checks.c \
	%D%/checks/checks.h \
	%D%/checks/device_state.h \
	%D%/checks/gaps.c \
	%D%/checks/io.c \
	%D%/checks/kernel_events.c \
	%D%/checks/past.c \
	%D%/checks/peers.c \
	%D%/checks/rule_table.c \
	%D%/checks/rules.c \
	%D%/checks/rules.h \
	%D%/checks/slow.c \
	%D%/checks/spikes.c \
	%D%/checks/stalls.c \
	%D%/checks/tail.c \
	%D%/checks/vanished.c \
	%D%/device.c \
	%D%/device.h \
	%D%/engine.c \
	%D%/engine.h \
	%D%/node_finding.c \
	%D%/node_finding.h \
	%D%/settings.c \
	%D%/settings.h \
	%D%/signs.c \
	%D%/signs.h \
	%D%/source.c \
	%D%/source.h \
	%D%/stack.c \
	%D%/state.h

check_PROGRAMS += tests/unit/test_diagnosis
