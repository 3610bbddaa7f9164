/*
 * The rows follow the format strings of Linux 4.18, RHEL 8.5, 5.10, 6.1 and 6.12. A comment names
 * the files that print them. /dev/kmsg writes a line break within a message as \x0a.
 */
#include "collectors/linux/events/patterns.h"

#include <ctype.h>

#include "base/mem.h"

enum {
    NAME_LIMIT = 160, /* enough for mapper/ and the longest name of a volume */
    PREFIX_LIMIT = 4,
};

const char *const EVENT_KIND_NAMES[EVENT_KIND_COUNT] = {
    [EVENT_IO_ERROR] = "io_error",
    [EVENT_MEDIUM_ERROR] = "medium_error",
    [EVENT_TIMEOUT] = "timeout",
    [EVENT_RESET] = "reset",
    [EVENT_OFFLINE] = "offline",
    [EVENT_LINK] = "link",
    [EVENT_ADDED] = "added",
    [EVENT_REMOVED] = "removed",
    [EVENT_FS_ERROR] = "fs_error",
    [EVENT_FS_SHUTDOWN] = "fs_shutdown",
    [EVENT_RAID_FAILURE] = "raid_failure",
    [EVENT_PATH_FAILURE] = "path_failure",
    [EVENT_NFS_TIMEOUT] = "nfs_timeout",
    [EVENT_HUNG_TASK] = "hung_task",
    [EVENT_OOM_KILL] = "oom_kill",
    [EVENT_PCIE_ERROR] = "pcie_error",
    [EVENT_MACHINE_CHECK] = "machine_check",
    [EVENT_OVERFLOW] = "overflow",
};

/* A part of the kernel: the ways in which its messages start, and the patterns for the rest. */
struct message_source {
    const char *prefixes[PREFIX_LIMIT]; /* the first that matches is taken off */
    const struct message_pattern *patterns;
};

#define PATTERNS(...) ((const struct message_pattern[]){__VA_ARGS__, {0}})

/* clang-format off */
static const struct message_source SOURCES[] = {
    /* drivers/scsi: scsi_error.c, scsi_lib.c, scsi_logging.c, scsi_scan.c, sd.c, mpt3sas */
    {{"sd %a: [%b] tag#* ", "sd %a: [%b] ", "sd %a: ", "scsi %a: "}, PATTERNS(
        {EVENT_MEDIUM_ERROR, "Sense Key : Medium Error"},
        {EVENT_MEDIUM_ERROR, "Sense Key : 0x3 "},
        {EVENT_IO_ERROR, "Sense Key : Hardware Error"},
        {EVENT_TIMEOUT, "*Result: hostbyte=DID_TIME_OUT"},
        {EVENT_TIMEOUT, "*Result: hostbyte=0x03 "},
        {EVENT_TIMEOUT, "*timing out command, waited "},
        {EVENT_TIMEOUT, "attempting task abort!"},
        {EVENT_RESET, "attempting device reset!"},
        {EVENT_RESET, "attempting target reset!"},
        {EVENT_RESET, "Power-on or device reset occurred", USE_ONCE_ATTACHED},
        {EVENT_OFFLINE, "Device offlined - not ready after error recovery"},
        {EVENT_OFFLINE, "Medium access timeout failure. Offlining disk!"},
        {EVENT_OFFLINE, "rejecting I/O to offline device"},
        {.text = "Direct-Access*PQ: ", .use = USE_ATTACH_START},
        {.text = "Attached SCSI *disk", .use = USE_ATTACH_END})},

    /* drivers/scsi: libiscsi.c and the transports, whose devices have no driver to name */
    {{" %a: "}, PATTERNS(
        {EVENT_LINK, "ping timeout of * secs expired"},
        {EVENT_LINK, "detected conn error ("},
        {EVENT_PATH_FAILURE, "session recovery timed out after "},
        {EVENT_PATH_FAILURE, "blocked FC remote port time out: ", USE_WITH_DRIVE})},

    /* drivers/ata: libata-eh.c, libata-core.c, libata-sata.c */
    {{"ata%a: "}, PATTERNS(
        {EVENT_MEDIUM_ERROR, "error: { *UNC "},
        {EVENT_TIMEOUT, "cmd *Emask 0x* (timeout)"},
        {EVENT_TIMEOUT, "qc timeout "},
        {EVENT_RESET, "hard resetting link", USE_WITH_DRIVE},
        {EVENT_RESET, "soft resetting link", USE_WITH_DRIVE},
        {EVENT_LINK, "error: { ICRC "},
        {EVENT_LINK, "SError: { *BadCRC "},
        {EVENT_LINK, "SError: { *Handshk ", USE_WITH_DRIVE},
        {EVENT_LINK, "SError: { *10B8B ", USE_WITH_DRIVE},
        {EVENT_LINK, "limiting SATA link speed to ", USE_WITH_DRIVE},
        {EVENT_LINK, "SATA link down ", USE_WITH_DRIVE},
        {EVENT_OFFLINE, "reset failed, giving up"},
        {EVENT_OFFLINE, "disable device$"},
        {EVENT_OFFLINE, "disabled$"})},

    /* drivers/nvme/host: pci.c, core.c, tcp.c, rdma.c, fc.c, multipath.c */
    {{"nvme nvme%a: NVME-FC{*}: ", "nvme nvme%a: "}, PATTERNS(
        {EVENT_RESET, "*timeout, reset controller"},
        {EVENT_RESET, "controller is down; will reset"},
        {EVENT_RESET, "frozen state error detected, reset controller"},
        {EVENT_RESET, "*resetting controller"},
        {EVENT_TIMEOUT, "I/O * timeout"},
        {EVENT_TIMEOUT, "queue *: timeout request "},
        {EVENT_TIMEOUT, "io timeout: "},
        {EVENT_LINK, "starting error recovery"},
        {EVENT_LINK, "controller connectivity lost"},
        {EVENT_PATH_FAILURE, "Removing controller"},
        {EVENT_PATH_FAILURE, "dev_loss_tmo (*) expired"},
        {EVENT_OFFLINE, "Removing after probe failure"},
        {EVENT_OFFLINE, "Disabling device after reset failure"})},
    {{"nvme%b: "}, PATTERNS(
        {EVENT_MEDIUM_ERROR, "*@ LBA *(sct 0x2 / sc 0x80)"},
        {EVENT_MEDIUM_ERROR, "*@ LBA *(sct 0x2 / sc 0x81)"})},
    {{"block nvme%b: "}, PATTERNS(
        {EVENT_PATH_FAILURE, "no *path* - "})},

    /* block/blk-core.c and blk-mq.c. A drive may refuse a discard that it has claimed to support */
    {{"print_req_error: ", "blk_update_request: ", ""}, PATTERNS(
        {.text = "critical target error, dev *:(DISCARD)", .use = USE_NEVER},
        {.text = "critical target error, dev *:(WRITE_ZEROES)", .use = USE_NEVER},
        {.text = "critical target error, dev *:(WRITE_SAME)", .use = USE_NEVER},
        {EVENT_MEDIUM_ERROR, "critical medium error, dev %b, sector "},
        {EVENT_TIMEOUT, "timeout error, dev %b, sector "},
        {EVENT_IO_ERROR, "I/O error, dev %b, sector "},
        {EVENT_IO_ERROR, "critical target error, dev %b, sector "},
        {EVENT_IO_ERROR, "critical nexus error, dev %b, sector "},
        {EVENT_IO_ERROR, "critical space allocation error, dev %b, sector "},
        {EVENT_IO_ERROR, "reservation conflict error, dev %b, sector "},
        {EVENT_IO_ERROR, "recoverable transport error, dev %b, sector "},
        {EVENT_IO_ERROR, "protection error, dev %b, sector "},
        {EVENT_IO_ERROR, "device offline error, dev %b, sector "})},

    /* drivers/md */
    {{"md/"}, PATTERNS(
        {EVENT_RAID_FAILURE, "*: Disk failure on %b, disabling device"},
        {EVENT_RAID_FAILURE, "*: Disk failure on %b detected, failing array"},
        {EVENT_IO_ERROR, "*: %b: unrecoverable I/O read error "},
        {EVENT_IO_ERROR, "*: read error corrected (* on %b)"},
        {EVENT_IO_ERROR, "*: read error not correctable (* on %b)"},
        {EVENT_IO_ERROR, "*: read error NOT corrected!! (* on %b)"})},
    {{"md: "}, PATTERNS(
        {EVENT_IO_ERROR, "super_written gets error="})},
    {{"device-mapper: "}, PATTERNS(
        {EVENT_PATH_FAILURE, "multipath: *Failing path %a."},
        {EVENT_RAID_FAILURE, "raid1: Primary mirror (%a) failed"},
        {EVENT_RAID_FAILURE, "raid1: Mirror read failed from %a. "},
        {EVENT_RAID_FAILURE, "raid1: All sides of mirror have failed"},
        {EVENT_IO_ERROR, "integrity: %b: Checksum failed at sector "},
        {EVENT_IO_ERROR, "thin: %a: switching pool to out-of-data-space "},
        {EVENT_IO_ERROR, "thin: %a: metadata operation * failed"},
        /* A pool that is activated read-only on purpose says this too. */
        {EVENT_OFFLINE, "thin: %a: switching pool to read-only mode"},
        {EVENT_OFFLINE, "thin: %a: switching pool to fail"},
        {EVENT_OFFLINE, "snapshots: Invalidating snapshot: "},
        {EVENT_OFFLINE, "snapshots: Snapshot overflowed: "})},

    /* drivers/md/bcache/super.c. Older kernels print "disabling caching" as a message of its own */
    {{"bcache: bch_cache_set_error() ", "bcache: bch_cached_dev_error() ", "bcache: "}, PATTERNS(
        {EVENT_IO_ERROR, "error on *: %b: too many IO errors "},
        {EVENT_OFFLINE, "error on "},
        {EVENT_OFFLINE, "stop %b: too many IO errors on backing device "})},

    /* drivers/block: drbd/drbd_int.h, rbd.c, nbd.c */
    {{"drbd * drbd%b: ", "block drbd%b: "}, PATTERNS(
        {EVENT_IO_ERROR, "Local IO failed in "})},
    {{"rbd: rbd%b: "}, PATTERNS(
        {EVENT_IO_ERROR, "* at objno * result -"})},
    {{"block nbd%b: "}, PATTERNS(
        {EVENT_TIMEOUT, "Connection timed out"})},

    /*
     * OpenZFS: vdev_disk.c and zio.c. Types 1 and 2 are reads and writes; a healthy drive may
     * refuse a flush or a trim. The errors are EIO and ENODATA.
     */
    {{"zio pool=* vdev=/dev/%b "}, PATTERNS(
        {EVENT_IO_ERROR, "error=5 type=1 "},
        {EVENT_IO_ERROR, "error=5 type=2 "},
        {EVENT_MEDIUM_ERROR, "error=61 type=1 "},
        {EVENT_MEDIUM_ERROR, "error=61 type=2 "})},
    {{"WARNING: Pool '"}, PATTERNS(
        {EVENT_FS_SHUTDOWN, "*' has encountered an uncorrectable I/O failure"})},

    /* fs/xfs: xfs_fsops.c, xfs_error.c, xfs_log.c, xfs_buf.c, xfs_aops.c */
    {{"XFS (%b): "}, PATTERNS(
        {EVENT_FS_SHUTDOWN, "*Shutting down filesystem"},
        {EVENT_FS_SHUTDOWN, "Filesystem has been shut down due to log error"},
        {EVENT_FS_ERROR, "metadata I/O error"},
        {EVENT_FS_ERROR, "log I/O error"},
        {EVENT_FS_ERROR, "Metadata * detected at "},
        {EVENT_FS_ERROR, "Corruption detected"},
        {EVENT_FS_ERROR, "Internal error "},
        {EVENT_FS_ERROR, "writeback error on sector "})},

    /* fs/ext4: super.c, ioctl.c, page-io.c; fs/jbd2/journal.c, where 8 is the journal's inode */
    {{"EXT4-fs (%b): "}, PATTERNS(
        {EVENT_FS_SHUTDOWN, "Remounting filesystem read-only"},
        {EVENT_FS_SHUTDOWN, "shut down requested "},
        {EVENT_FS_ERROR, "I/O error while writing superblock"})},
    {{""}, PATTERNS(
        {EVENT_FS_ERROR, "EXT4-fs error (device %b)"},
        {EVENT_FS_ERROR, "EXT4-fs warning (device %b): *I/O error * writing to inode "},
        {EVENT_FS_SHUTDOWN, "Aborting journal on device %b-8.$"},
        {EVENT_FS_SHUTDOWN, "Aborting journal on device %b.$"})},

    /* fs/btrfs. It names a file system after one of its devices, and a faulty one after "bdev" */
    {{"BTRFS * (device %b: state *)", "BTRFS * (device %b state *)", "BTRFS * (device %b)"},
     PATTERNS(
        {EVENT_FS_SHUTDOWN, ": forced readonly"},
        {EVENT_FS_ERROR, ": bdev /dev/%b errs: wr "},
        {EVENT_FS_ERROR, ": csum failed root "},
        {EVENT_FS_ERROR, ": *checksum verify failed on "},
        {EVENT_FS_ERROR, ": parent transid verify failed on "},
        {EVENT_FS_ERROR, ": corrupt "})},
    {{"BTRFS: error (device "}, PATTERNS(
        {EVENT_FS_ERROR, "%b: state *) in "},
        {EVENT_FS_ERROR, "%b state *) in "},
        {EVENT_FS_ERROR, "%b) in "})},

    /* drivers/pci: pcie/aer.c, pcie/dpc.c, hotplug/pciehp_ctrl.c. The first word is the driver */
    {{"%a %a:pcie*: ", "%a %a: AER: ", "%a %a: "}, PATTERNS(
        {EVENT_PCIE_ERROR, "PCIe Bus Error: severity="},
        {EVENT_PCIE_ERROR, "aer_status: "},
        {EVENT_PCIE_ERROR, "DPC*containment event"},
        {EVENT_LINK, "*Slot(*): Link Down$", USE_WITH_DRIVE},
        /* drivers/scsi: smartpqi, megaraid */
        {EVENT_RESET, "resetting scsi %a "},
        {EVENT_RESET, "resetting scsi %a$"},
        {EVENT_RESET, "resetting fusion adapter "},
        {EVENT_RAID_FAILURE, "*) - VD * is now *DEGRADED"},
        {EVENT_OFFLINE, "*) - VD * is now OFFLINE"})},

    {{""}, PATTERNS(
        /* fs/buffer.c and fs/iomap: a stacked device fails requests with no word of its own */
        {EVENT_IO_ERROR, "Buffer I/O error on dev %b, "},
        {EVENT_IO_ERROR, "Buffer I/O error on device %b, "},
        {EVENT_FS_ERROR, "%b: writeback error on inode "},
        /* drivers/scsi/mpt3sas */
        {EVENT_RESET, "mpt*: attempting host reset!"},
        {EVENT_RESET, "mpt*: fault_state(0x"},
        {EVENT_RESET, "mpt*: sending diag reset "},
        /* net/sunrpc/clnt.c, kernel/hung_task.c, mm/oom_kill.c */
        {EVENT_NFS_TIMEOUT, "nfs: server * not responding, "},
        {EVENT_HUNG_TASK, "INFO: task * blocked *for more than "},
        {EVENT_OOM_KILL, "Out of memory*: Killed process "},
        {EVENT_OOM_KILL, "Memory cgroup out of memory: Killed process "},
        {EVENT_OOM_KILL, "Killed process * total-vm:"},
        /* arch/x86/kernel/cpu, drivers/edac, drivers/firmware/efi/cper.c, mm/memory-failure.c */
        {EVENT_MACHINE_CHECK, "mce: [Hardware Error]: Machine check events logged"},
        {EVENT_MACHINE_CHECK, "mce: [Hardware Error]: CPU *: Machine Check"},
        {EVENT_MACHINE_CHECK, "EDAC MC* CE *on "},
        {EVENT_MACHINE_CHECK, "EDAC MC* UE *on "},
        {EVENT_MACHINE_CHECK, "{*}[Hardware Error]: *section_type: memory error"},
        {EVENT_MACHINE_CHECK, "{*}[Hardware Error]: *processor error$"},
        {EVENT_MACHINE_CHECK, "Memory failure: *: recovery action for "})},
};
/* clang-format on */

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || (byte != '\0' && strchr(":._-+/!", byte) != NULL);
}

static bool take(const char *pattern, struct span *text, struct message_match *match);

/* Takes the shortest name after which `rest` matches. `letters` of it have been taken already. */
static bool take_name(const char *rest, size_t letters, struct span *text, struct span *name,
                      struct message_match *match)
{
    const size_t limit = MIN(text->length, (size_t)NAME_LIMIT);

    for (size_t length = 1; length <= limit && is_name_byte(text->data[length - 1]); length++) {
        struct span after = span_after(*text, length);
        const struct span before = *name;
        *name = (struct span){text->data - letters, letters + length};
        if (take(rest, &after, match)) {
            *text = after;
            return true;
        }
        *name = before;
    }
    return false;
}

/*
 * Takes the shortest text after which `rest` matches. What lies between two stars is taken where it
 * first fits, since a later place could not help the rest. So the time is linear in the text.
 */
static bool take_any(const char *rest, struct span *text, struct message_match *match)
{
    for (size_t skipped = 0; skipped <= text->length; skipped++) {
        struct span after = span_after(*text, skipped);
        if (take(rest, &after, match)) {
            *text = after;
            return true;
        }
    }
    return false;
}

/* Takes what a pattern matches, up to its first star, off the start of `text`. */
static bool take(const char *pattern, struct span *text, struct message_match *match)
{
    size_t letters = 0;

    for (; *pattern != '\0' && *pattern != '*'; pattern++) {
        if (*pattern == '$')
            return text->length == 0;
        if (*pattern == '%')
            return take_name(pattern + strlen("%b"), letters, text,
                             pattern[1] == 'b' ? &match->block : &match->address, match);
        if (text->length == 0 || text->data[0] != *pattern)
            return false;
        letters = isalpha((unsigned char)*pattern) ? letters + 1 : 0;
        *text = span_after(*text, 1);
    }
    return true;
}

/* Takes what a whole pattern matches off `text`. After a failure, both arguments are unchanged. */
static bool strip_pattern(const char *pattern, struct span *text, struct message_match *match)
{
    struct message_match found = *match;
    struct span rest = *text;

    if (!take(pattern, &rest, &found))
        return false;
    for (const char *star = strchr(pattern, '*'); star != NULL; star = strchr(star + 1, '*'))
        if (!take_any(star + 1, &rest, &found))
            return false;
    *match = found;
    *text = rest;
    return true;
}

static bool match_source(const struct message_source *source, struct span text,
                         struct message_match *match)
{
    bool has_prefix = false;

    *match = (struct message_match){NULL, span_of(""), span_of("")};
    for (size_t i = 0; !has_prefix && i < PREFIX_LIMIT && source->prefixes[i] != NULL; i++)
        has_prefix = strip_pattern(source->prefixes[i], &text, match);
    for (match->pattern = source->patterns; has_prefix && match->pattern->text != NULL;
         match->pattern++)
        if (strip_pattern(match->pattern->text, &text, match))
            return true;
    return false;
}

bool message_match(struct span text, struct message_match *match)
{
    for (size_t i = 0; i < COUNT_OF(SOURCES); i++)
        if (match_source(&SOURCES[i], text, match))
            return true;
    return false;
}
