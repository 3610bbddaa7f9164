libstatspool_a_SOURCES += \
	%D%/fit.c %D%/fit.h \
	%D%/live.c %D%/live.h \
	%D%/picture.c %D%/picture.h \
	%D%/session.c %D%/session.h \
	%D%/table.c %D%/table.h \
	%D%/terminal.h \
	%D%/top.c \
	%D%/views.c %D%/views.h

if WITH_NCURSES
libstatspool_a_SOURCES += %D%/terminal.c
else
libstatspool_a_SOURCES += %D%/terminal_absent.c
endif
