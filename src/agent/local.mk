libstatspool_a_SOURCES += \
	%D%/disk_job.c %D%/disk_job.h \
	%D%/flush.c %D%/flush.h \
	%D%/janitor.c %D%/janitor.h \
	%D%/recorder.c %D%/recorder.h \
	%D%/watch/feed.c %D%/watch/feed.h \
	%D%/watch/notifier.c %D%/watch/notifier.h \
	%D%/watch/watch.c %D%/watch/watch.h \
	%D%/admin/adhoc_client.c %D%/admin/adhoc_client.h \
	%D%/admin/adhoc_probe.c %D%/admin/adhoc_probe.h \
	%D%/admin/adhoc_probe_child.c \
	%D%/admin/client.c %D%/admin/client.h \
	%D%/admin/probe_shm.c %D%/admin/probe_shm.h \
	%D%/admin/reload_client.c %D%/admin/reload_client.h \
	%D%/admin/requests.c %D%/admin/requests.h \
	%D%/admin/server.c %D%/admin/server.h \
	%D%/settings/config.c %D%/settings/config.h \
	%D%/settings/config_load.c \
	%D%/settings/config_warnings.c %D%/settings/config_warnings.h \
	%D%/settings/type_conflicts.c %D%/settings/type_conflicts.h \
	%D%/status/status_check.c %D%/status/status_check.h \
	%D%/status/status_report.c %D%/status/status_report.h \
	%D%/supervisor/child.c %D%/supervisor/child.h \
	%D%/supervisor/child_main.c %D%/supervisor/child_main.h \
	%D%/supervisor/child_spec.c %D%/supervisor/child_spec.h \
	%D%/supervisor/instance_lock.c %D%/supervisor/instance_lock.h \
	%D%/supervisor/loader.c %D%/supervisor/loader.h \
	%D%/supervisor/privileges.c %D%/supervisor/privileges.h \
	%D%/supervisor/spool_watch.c %D%/supervisor/spool_watch.h \
	%D%/supervisor/stray_processes.c %D%/supervisor/stray_processes.h \
	%D%/supervisor/supervisor.c %D%/supervisor/supervisor.h
