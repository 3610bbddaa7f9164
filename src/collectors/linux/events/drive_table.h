/*
 * The drives that are there, and those that were, with all of their names. A drive's last messages
 * are often read after it has gone, when sysfs can no longer tell which one it was.
 */
#pragma once

#include "host/drive_identity.h"

enum drive_presence {
    PRESENCE_NEW, /* the last scan found it, and the one before did not */
    PRESENCE_THERE,
    PRESENCE_JUST_GONE, /* the last scan missed it, and the one before did not */
    PRESENCE_GONE,
    PRESENCE_EXPECTED, /* it was there before the reboot, so only its serial number still holds */
    PRESENCE_RETURNED, /* the same, and this scan has found a drive with that number */
};

struct known_drive {
    char *name;
    char *head; /* for a hidden NVMe path, the namespace that it leads to; otherwise NULL */
    struct drive_identity identity;
    struct strlist addresses;
    enum drive_presence presence;
    uint64_t inode;  /* of its directory in sysfs, which tells it from an earlier one of its name */
    double timeouts; /* the kernel's count at the last reading, or NAN */
    uint64_t logged_timeouts; /* those that the log has told of since then */
    struct cached_file timeouts_file;
    bool is_listed; /* by the scan that is under way */
};

/* A zeroed one is empty. It does not own the drives. */
struct drive_list {
    struct known_drive **items;
    size_t count;
    size_t capacity;
};

/* A zeroed one is empty. */
struct drive_table {
    struct drive_list drives; /* oldest first */
    struct map by_name;       /* from a name or an address to a struct drive_list */
    bool has_baseline;        /* a drive that it lacks is a new one */
    bool is_rebooted;         /* it has not been scanned since drive_table_reboot */
};

/* A drive that has come or gone. One that did not return after a reboot has no name. */
struct drive_change {
    bool is_added;
    const char *name;
    const char *serial; /* NULL if it is not known */
};

typedef void drive_change_callback(const struct drive_change *change, void *context);

/*
 * Brings the table up to date, and reports each change. `uptime` tells whether drives have had the
 * time to return after a reboot. Returns whether the table has changed.
 */
bool drive_table_scan(struct drive_table *table, struct kernel_reader *reader, int64_t uptime,
                      drive_change_callback *report, void *context);

/*
 * Appends the drives that a message from before the last scan means by a name or an address. False,
 * with none appended, if one drive has taken another's place since the scan before that.
 */
bool drive_table_find(const struct drive_table *table, const char *name, struct drive_list *found);

/* To be called once the messages from before the last scan have been looked up. */
void drive_table_settle(struct drive_table *table);

/*
 * The commands of a SCSI drive that have timed out since the last call, less `logged_timeouts`. The
 * kernel says nothing of one that it can abort and retry.
 */
uint64_t drive_silent_timeouts(struct known_drive *drive, struct root *root);

/* Appends a line for each drive, which drive_table_restore adds to an empty table. */
void drive_table_save(const struct drive_table *table, struct buf *out);
void drive_table_restore(struct drive_table *table, struct span lines);

/* Takes note that the machine has been rebooted. */
void drive_table_reboot(struct drive_table *table, struct root *root);

void drive_table_free(struct drive_table *table, struct root *root);
