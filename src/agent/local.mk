libstatspool_a_SOURCES += \
	%D%/added.c %D%/added.h %D%/added_work.c \
	%D%/admin.c %D%/admin.h \
	%D%/bulletin.c %D%/bulletin.h \
	%D%/child.c %D%/child.h \
	%D%/collectors.c %D%/collectors.h \
	%D%/config.c %D%/config.h \
	%D%/janitor.c %D%/janitor.h \
	%D%/load.c \
	%D%/requests.c %D%/requests.h \
	%D%/role.c %D%/role.h \
	%D%/seat.c %D%/seat.h \
	%D%/selfstat.c %D%/selfstat.h \
	%D%/socket.c %D%/socket.h \
	%D%/supervisor.c %D%/supervisor.h \
	%D%/survey.c %D%/survey.h \
	%D%/work.c %D%/work.h
