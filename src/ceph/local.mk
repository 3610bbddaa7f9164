libstatspool_a_SOURCES += \
	%D%/admin_socket.c %D%/admin_socket.h \
	%D%/command.c %D%/command.h \
	%D%/settings.c %D%/settings.h \
	%D%/sockets.c %D%/sockets.h \
	%D%/names/mds_names.c %D%/names/mds_names.h \
	%D%/names/name_cache.c %D%/names/name_cache.h \
	%D%/names/rados_names.c %D%/names/rados_names.h \
	%D%/ops/log_tail.c %D%/ops/log_tail.h \
	%D%/ops/op_history.c %D%/ops/op_history.h \
	%D%/ops/op_parse.c %D%/ops/op_parse.h \
	%D%/ops/op_results.c %D%/ops/op_results.h \
	%D%/overrides/config_override.c %D%/overrides/config_override.h \
	%D%/overrides/config_restore.c %D%/overrides/config_restore.h \
	%D%/overrides/override_file.c %D%/overrides/override_file.h \
	%D%/overrides/restorer.c %D%/overrides/restorer.h \
	%D%/overrides/tuning.c %D%/overrides/tuning.h
