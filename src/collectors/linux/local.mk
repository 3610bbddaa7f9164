libstatspool_a_SOURCES += \
	%D%/cpu_times.c %D%/cpu_times.h \
	%D%/cpustat.c \
	%D%/linux.h \
	%D%/memstat.c \
	%D%/memstat_fields.c %D%/memstat_fields.h \
	%D%/netstat.c \
	%D%/storpool_cpusets.c %D%/storpool_cpusets.h \
	%D%/block/block_rates.c %D%/block/block_rates.h \
	%D%/block/diskiostat.c \
	%D%/block/diskstats.c %D%/block/diskstats.h \
	%D%/block/iostat.c \
	%D%/block/storpool_disks.c %D%/block/storpool_disks.h
