libstatspool_a_SOURCES += \
	%D%/cgroup_names.c %D%/cgroup_names.h \
	%D%/boot_record.c %D%/boot_record.h \
	%D%/counter.c %D%/counter.h \
	%D%/device_attribute.c %D%/device_attribute.h \
	%D%/device_watch.c %D%/device_watch.h \
	%D%/drive_identity.c %D%/drive_identity.h \
	%D%/kernel_reader.c %D%/kernel_reader.h \
	%D%/osd_drives.c %D%/osd_drives.h \
	%D%/root.c %D%/root.h \
	%D%/topology.c %D%/topology.h \
	%D%/volumes.c %D%/volumes.h
