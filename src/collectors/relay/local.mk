libstatspool_a_SOURCES += \
	%D%/address.c %D%/address.h \
	%D%/auth.c %D%/auth.h \
	%D%/http_server.c %D%/http_server.h \
	%D%/influx_api.c %D%/influx_api.h \
	%D%/relay.c %D%/relay.h \
	%D%/reply.c %D%/reply.h \
	%D%/upload_queue.c %D%/upload_queue.h
