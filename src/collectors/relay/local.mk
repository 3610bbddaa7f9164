libstatspool_a_SOURCES += \
	%D%/address.c %D%/address.h \
	%D%/auth.c %D%/auth.h \
	%D%/http_server.c %D%/http_server.h \
	%D%/influx_api.c %D%/influx_api.h \
	%D%/metrics.c %D%/metrics.h \
	%D%/microhttpd.c %D%/microhttpd.h \
	%D%/queries.c %D%/queries.h \
	%D%/relay.c %D%/relay.h \
	%D%/remote_write.c %D%/remote_write.h \
	%D%/reply.c %D%/reply.h \
	%D%/udp.c %D%/udp.h \
	%D%/upload_queue.c %D%/upload_queue.h
