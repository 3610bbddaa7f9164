/* One drive as smartctl addresses it: running smartctl on it, and the last result. */
#pragma once

#include "base/process/subprocess.h"
#include "collectors/linux/block/smart_report.h"
#include "host/drive_identity.h"
#include "pipeline/instance_table.h"

enum smart_result {
    SMART_NONE,
    SMART_ANSWERED,
    SMART_STANDBY,
    SMART_FAILED,  /* the drive gave no report in time */
    SMART_NOT_RUN, /* smartctl is missing, or may not open the drive */
};

struct smart_drive;

/* What all drives share. It outlives them. */
struct smart_runner {
    const struct strlist *smartctl;
    int64_t timeout;
    struct kernel_reader *reader;
    void (*on_done)(struct smart_drive *drive); /* a run has ended, and `result` is set */
    void *owner;
};

struct smart_drive {
    struct instance_entry entry;       /* its name is the tag `device` */
    const struct smart_runner *runner; /* set by the owner */
    bool is_queued;                    /* for the owner to use */
    bool is_reported;                  /* likewise */

    char *path; /* such as /dev/sda */
    char *type; /* the argument of -d */
    struct drive_identity kernel_identity;
    char *model;   /* from its last report, or NULL */
    char *serial;  /* likewise */
    char *unit_id; /* likewise */

    bool is_running;
    int64_t started_at;
    struct blocking_call power_check; /* the first step of a run on a SCSI drive */
    struct subprocess *run;

    enum smart_result result;
    struct smart_health health; /* of the last run of smartctl; current if SMART_ANSWERED */
    char *problem;              /* why the last run gave no report, or NULL */
};

/* Takes the path and type from an entry of smart_scan_drives, and reads what the kernel knows. */
void smart_drive_update(struct smart_drive *drive, const json_t *scanned);

/* Whether the kernel has powered the drive down. Opening it would wake it. */
bool smart_drive_is_suspended(const struct smart_drive *drive);

/* Starts a run. The runner's `on_done` is never called before this returns. */
void smart_drive_start(struct smart_drive *drive);

/*
 * Whether these are two paths to one drive. A serial number is not enough: the two halves of a
 * drive with two actuators share one, and so do all drives of some cheap models. So nothing else
 * that is known of them may differ, their last reports included.
 */
bool smart_drive_is_same(const struct smart_drive *one, const struct smart_drive *other);

/* The drive's tags: from its last report, or else from the kernel. NULL if unknown. */
const char *smart_drive_model(const struct smart_drive *drive);
const char *smart_drive_serial(const struct smart_drive *drive);

/* Ends any run, and frees what the drive holds. */
void smart_drive_free(struct smart_drive *drive);
