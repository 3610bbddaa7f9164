libstatspool_a_SOURCES += \
	%D%/admin_socket.c %D%/admin_socket.h \
	%D%/command.c %D%/command.h \
	%D%/config_override.c %D%/config_override.h \
	%D%/config_restore.c %D%/config_restore.h \
	%D%/log_tail.c %D%/log_tail.h \
	%D%/mds_names.c %D%/mds_names.h \
	%D%/name_cache.c %D%/name_cache.h \
	%D%/op_history.c %D%/op_history.h \
	%D%/op_parse.c %D%/op_parse.h \
	%D%/op_results.c %D%/op_results.h \
	%D%/override_file.c %D%/override_file.h \
	%D%/rados_names.c %D%/rados_names.h \
	%D%/restorer.c %D%/restorer.h \
	%D%/settings.c %D%/settings.h \
	%D%/sockets.c %D%/sockets.h \
	%D%/tuning.c %D%/tuning.h
