libstatspool_a_SOURCES += \
	%D%/block_rates.c %D%/block_rates.h \
	%D%/cpu_times.c %D%/cpu_times.h \
	%D%/cpustat.c \
	%D%/diskiostat.c \
	%D%/diskstats.c %D%/diskstats.h \
	%D%/iostat.c \
	%D%/linux.h \
	%D%/memstat.c \
	%D%/memstat_fields.c %D%/memstat_fields.h \
	%D%/netstat.c \
	%D%/storpool_cpusets.c %D%/storpool_cpusets.h \
	%D%/storpool_disks.c %D%/storpool_disks.h
