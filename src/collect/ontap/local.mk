libstatspool_a_SOURCES += \
	%D%/arithmetic.c %D%/arithmetic.h \
	%D%/binding.c %D%/binding.h \
	%D%/catalog.c %D%/catalog.h \
	%D%/derive.c %D%/derive.h \
	%D%/diagnosis.c %D%/diagnosis.h \
	%D%/filer.c %D%/filer.h \
	%D%/greeting.c %D%/greeting.h \
	%D%/baselines.c %D%/baselines.h \
	%D%/inquiry.c %D%/inquiry.h \
	%D%/jsontree.c %D%/jsontree.h \
	%D%/keyperf.c \
	%D%/labels.c %D%/labels.h \
	%D%/ontap.c %D%/ontap.h \
	%D%/poller.c %D%/poller.h \
	%D%/recipe.c %D%/recipe.h \
	%D%/rest.c \
	%D%/restapi.c %D%/restapi.h \
	%D%/row.c %D%/row.h \
	%D%/schema.c %D%/schema.h \
	%D%/settings.c %D%/settings.h \
	%D%/sheet.c %D%/sheet.h \
	%D%/subject.c %D%/subject.h \
	%D%/xml.c %D%/xml.h \
	%D%/zapi.c

check_PROGRAMS += tests/unit/test_ontap_arithmetic tests/unit/test_ontap_recordings

# In the order in which their objects are polled. They are installed only as examples.
ONTAP_FILES = \
	etc/ontap/node.conf \
	etc/ontap/aggregate.conf \
	etc/ontap/disk.conf \
	etc/ontap/volume.conf \
	etc/ontap/lun.conf \
	etc/ontap/nfs.conf \
	etc/ontap/cifs.conf \
	etc/ontap/s3.conf \
	etc/ontap/network.conf \
	etc/ontap/qos.conf \
	etc/ontap/qos_detail.conf
ontapexampledir = $(docdir)/ontap
dist_ontapexample_DATA = $(ONTAP_FILES)

nodist_libstatspool_a_SOURCES = ontap_builtin.c
CLEANFILES += ontap_builtin.c
EXTRA_DIST += %D%/embed.sh

ontap_builtin.c: %D%/embed.sh $(ONTAP_FILES)
	$(AM_V_GEN)(cd $(srcdir) && $(SHELL) %D%/embed.sh $(ONTAP_FILES)) >$@.new && mv $@.new $@
