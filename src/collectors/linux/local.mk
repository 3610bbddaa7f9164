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
	%D%/block/dm_control.c %D%/block/dm_control.h \
	%D%/block/dm_status.c %D%/block/dm_status.h \
	%D%/block/dmstat.c \
	%D%/block/drivestat.c \
	%D%/block/iostat.c \
	%D%/block/mdstat.c \
	%D%/block/pcie_link.c %D%/block/pcie_link.h \
	%D%/block/scsi_errors.c %D%/block/scsi_errors.h \
	%D%/block/scsi_power.c %D%/block/scsi_power.h \
	%D%/block/smart_attributes.c %D%/block/smart_attributes.h \
	%D%/block/smart_drive.c %D%/block/smart_drive.h \
	%D%/block/smart_report.c %D%/block/smart_report.h \
	%D%/block/smart_scan.c %D%/block/smart_scan.h \
	%D%/block/smartstat.c \
	%D%/block/storpool_disks.c %D%/block/storpool_disks.h \
	%D%/host/cgroup_io.c %D%/host/cgroup_io.h \
	%D%/host/cgroup_limits.c %D%/host/cgroup_limits.h \
	%D%/host/cgroupstat.c \
	%D%/host/fs_errors.c %D%/host/fs_errors.h \
	%D%/host/fsstat.c \
	%D%/host/clock_state.c %D%/host/clock_state.h \
	%D%/host/hoststat.c \
	%D%/host/linkstat.c \
	%D%/host/mounts.c %D%/host/mounts.h \
	%D%/host/nfs_server.c %D%/host/nfs_server.h \
	%D%/host/nfsstat.c \
	%D%/host/pressure.c %D%/host/pressure.h \
	%D%/host/statfs_pool.c %D%/host/statfs_pool.h \
	%D%/host/targetstat.c \
	%D%/zfs/pool.c %D%/zfs/pool.h \
	%D%/zfs/zfsstat.c \
	%D%/zfs/zpool_output.c %D%/zfs/zpool_output.h \
	%D%/zfs/zpool_query.c %D%/zfs/zpool_query.h

check_PROGRAMS += tests/unit/test_scsi_power
