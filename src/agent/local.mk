libstatspool_a_SOURCES += \
	%D%/child.c %D%/child.h \
	%D%/child_main.c %D%/child_main.h \
	%D%/child_spec.c %D%/child_spec.h \
	%D%/config.c %D%/config.h \
	%D%/config_load.c \
	%D%/config_warnings.c %D%/config_warnings.h \
	%D%/disk_job.c %D%/disk_job.h \
	%D%/flush.c %D%/flush.h \
	%D%/instance_lock.c %D%/instance_lock.h \
	%D%/janitor.c %D%/janitor.h \
	%D%/privileges.c %D%/privileges.h \
	%D%/spool_watch.c %D%/spool_watch.h \
	%D%/status_check.c %D%/status_check.h \
	%D%/status_report.c %D%/status_report.h \
	%D%/stray_processes.c %D%/stray_processes.h \
	%D%/supervisor.c %D%/supervisor.h \
	%D%/type_conflicts.c %D%/type_conflicts.h \
	%D%/admin/adhoc_client.c %D%/admin/adhoc_client.h \
	%D%/admin/adhoc_probe.c %D%/admin/adhoc_probe.h \
	%D%/admin/adhoc_probe_child.c \
	%D%/admin/client.c %D%/admin/client.h \
	%D%/admin/probe_shm.c %D%/admin/probe_shm.h \
	%D%/admin/reload_client.c %D%/admin/reload_client.h \
	%D%/admin/requests.c %D%/admin/requests.h \
	%D%/admin/server.c %D%/admin/server.h
