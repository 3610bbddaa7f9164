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

struct smart_drive {
    struct instance_entry entry; /* its name is the tag `device` */
    void *owner;                 /* for the callback of smart_drive_start */
    bool is_queued;              /* for the owner to use */
    bool is_reported;            /* likewise */

    char *path; /* such as /dev/sda */
    char *type; /* the argument of -d */
    struct drive_identity kernel_identity;
    char *model;  /* from its last report, or NULL */
    char *serial; /* likewise */

    struct subprocess *run;
    int64_t started_at;
    void (*on_done)(struct smart_drive *drive);

    enum smart_result result;
    struct smart_health health; /* if SMART_ANSWERED */
    char *problem;              /* why the last run gave no report, or NULL */
};

/* The tag `device` for an entry of `smartctl --scan`, which the caller frees. NULL if it is bad. */
char *smart_drive_name(const json_t *scanned);

/* Takes the path and type from that entry, and reads what the kernel knows of the drive. */
void smart_drive_update(struct smart_drive *drive, const json_t *scanned,
                        struct kernel_reader *reader);

/* Whether the kernel has powered the drive down. Opening it would wake it. */
bool smart_drive_is_suspended(const struct smart_drive *drive, struct kernel_reader *reader);

/* Runs smartctl. `on_done` is called once it has exited and `result` is set. */
void smart_drive_start(struct smart_drive *drive, const struct strlist *smartctl, int64_t timeout,
                       void (*on_done)(struct smart_drive *drive));

/* The drive's tags: from its last report, or else from the kernel. NULL if unknown. */
const char *smart_drive_model(const struct smart_drive *drive);
const char *smart_drive_serial(const struct smart_drive *drive);

/* Ends any run, and frees what the drive holds. */
void smart_drive_free(struct smart_drive *drive);
