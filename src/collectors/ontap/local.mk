libstatspool_a_SOURCES += \
	%D%/describe.c %D%/describe.h \
	%D%/ontap.c %D%/ontap.h \
	%D%/points.c %D%/points.h \
	%D%/settings.c %D%/settings.h \
	%D%/api/client.c %D%/api/client.h \
	%D%/api/discovery.c %D%/api/discovery.h \
	%D%/api/json_stream.c %D%/api/json_stream.h \
	%D%/api/keyperf.c \
	%D%/api/request.c %D%/api/request.h \
	%D%/api/rest.c \
	%D%/api/rest_common.c %D%/api/rest_common.h \
	%D%/api/rest_page.c %D%/api/rest_page.h \
	%D%/api/rest_rows.c %D%/api/rest_rows.h \
	%D%/api/row.c %D%/api/row.h \
	%D%/api/schema.c %D%/api/schema.h \
	%D%/definitions/catalog.c %D%/definitions/catalog.h \
	%D%/definitions/field_quantity.c %D%/definitions/field_quantity.h \
	%D%/definitions/name_rules.c %D%/definitions/name_rules.h \
	%D%/definitions/object_check.c %D%/definitions/object_check.h \
	%D%/poll/baselines.c %D%/poll/baselines.h \
	%D%/poll/counter_math.c %D%/poll/counter_math.h \
	%D%/poll/counter_plan.c %D%/poll/counter_plan.h \
	%D%/poll/derived_tables.c %D%/poll/derived_tables.h \
	%D%/poll/flexgroups.c %D%/poll/flexgroups.h \
	%D%/poll/inventory.c %D%/poll/inventory.h \
	%D%/poll/labels.c %D%/poll/labels.h \
	%D%/poll/object_poll.c %D%/poll/object_poll.h \
	%D%/poll/permissions.c %D%/poll/permissions.h \
	%D%/poll/poll_table.c %D%/poll/poll_table.h \
	%D%/poll/poller.c %D%/poll/poller.h \
	%D%/poll/schedule.c %D%/poll/schedule.h \
	%D%/poll/series_collisions.c %D%/poll/series_collisions.h \
	%D%/report/counter_list.c %D%/report/counter_list.h \
	%D%/report/diagnosis.c %D%/report/diagnosis.h \
	%D%/report/document.c %D%/report/document.h \
	%D%/report/summary.c %D%/report/summary.h

if WITH_EXPAT
libstatspool_a_SOURCES += %D%/api/xml.c %D%/api/xml.h %D%/api/zapi.c
check_PROGRAMS += tests/unit/test_ontap_recordings
else
libstatspool_a_SOURCES += %D%/api/zapi_absent.c
endif

check_PROGRAMS += tests/unit/test_ontap_counter_math

# In the order in which their objects are polled. They are installed only as examples.
ONTAP_FILES = \
	etc/ontap/node.conf \
	etc/ontap/aggregate.conf \
	etc/ontap/disk.conf \
	etc/ontap/volume.conf \
	etc/ontap/capacity.conf \
	etc/ontap/lun.conf \
	etc/ontap/nfs.conf \
	etc/ontap/nfs4.conf \
	etc/ontap/cifs.conf \
	etc/ontap/san.conf \
	etc/ontap/s3.conf \
	etc/ontap/network.conf \
	etc/ontap/headroom.conf \
	etc/ontap/wafl.conf \
	etc/ontap/backend.conf \
	etc/ontap/cache.conf \
	etc/ontap/scanners.conf \
	etc/ontap/qos.conf \
	etc/ontap/qos_detail.conf
ontapexampledir = $(docdir)/ontap
dist_ontapexample_DATA = $(ONTAP_FILES)

nodist_libstatspool_a_SOURCES = ontap_builtin.c
CLEANFILES += ontap_builtin.c
EXTRA_DIST += %D%/definitions/embed.sh

ontap_builtin.c: %D%/definitions/embed.sh $(ONTAP_FILES)
	$(AM_V_GEN)(cd $(srcdir) && $(SHELL) %D%/definitions/embed.sh $(ONTAP_FILES)) >$@.new && mv $@.new $@
