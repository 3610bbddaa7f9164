libstatspool_a_SOURCES += \
	%D%/access.c %D%/access.h \
	%D%/address.c %D%/address.h \
	%D%/exec.c \
	%D%/forward.h \
	%D%/inbox.c %D%/inbox.h \
	%D%/item.c %D%/item.h \
	%D%/json.c \
	%D%/listen.c \
	%D%/mapper.c %D%/mapper.h \
	%D%/mapping.c %D%/mapping.h \
	%D%/path.c %D%/path.h \
	%D%/rejects.c %D%/rejects.h \
	%D%/reply.c %D%/reply.h \
	%D%/request.c %D%/request.h \
	%D%/server.c %D%/server.h \
	%D%/source.c %D%/source.h
