libstatspool_a_SOURCES += \
	%D%/admin_socket.c %D%/admin_socket.h \
	%D%/config_override.c %D%/config_override.h \
	%D%/log_tail.c %D%/log_tail.h \
	%D%/mds_names.c %D%/mds_names.h \
	%D%/name_cache.c %D%/name_cache.h \
	%D%/op_history.c %D%/op_history.h \
	%D%/op_parse.c %D%/op_parse.h \
	%D%/rados_names.c %D%/rados_names.h \
	%D%/settings.c %D%/settings.h
