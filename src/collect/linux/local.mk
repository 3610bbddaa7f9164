libstatspool_a_SOURCES += \
	%D%/blockrate.c %D%/blockrate.h \
	%D%/cpustat.c \
	%D%/cputime.c %D%/cputime.h \
	%D%/diskiostat.c \
	%D%/diskstats.c %D%/diskstats.h \
	%D%/initdisk.c %D%/initdisk.h \
	%D%/iostat.c \
	%D%/linux.h \
	%D%/memfields.c %D%/memfields.h \
	%D%/memstat.c \
	%D%/netstat.c \
	%D%/pinning.c %D%/pinning.h \
	%D%/volumes.c %D%/volumes.h
