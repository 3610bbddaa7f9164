libstatspool_a_SOURCES += \
	%D%/controller.c %D%/controller.h \
	%D%/layout.c %D%/layout.h \
	%D%/screen.c %D%/screen.h \
	%D%/terminal.h \
	%D%/text_fit.c %D%/text_fit.h \
	%D%/top.c \
	%D%/views.c %D%/views.h

if WITH_NCURSES
libstatspool_a_SOURCES += %D%/terminal.c
else
libstatspool_a_SOURCES += %D%/terminal_absent.c
endif
