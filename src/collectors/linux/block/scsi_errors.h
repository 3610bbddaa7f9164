/*
 * A SCSI or SATA drive's counts of failed and timed-out commands, without those of smartstat.
 *
 * The kernel counts every command that ends with sense data. smartctl causes several on a healthy
 * drive: it asks for pages that the drive may lack, and ATA returns its answers that way. So
 * smartstat writes the counts to a boot record around each run, and they stand still meanwhile.
 */
#pragma once

#include "host/kernel_reader.h"

enum scsi_count {
    SCSI_ERRORS,
    SCSI_TIMEOUTS,
    SCSI_COUNTS
};

/* Both are NAN for a drive of another kind. */
struct scsi_errors {
    double counts[SCSI_COUNTS];
};

/* `name` is the kernel's, such as sda. */
struct scsi_errors scsi_errors_read(struct kernel_reader *reader, const char *name);

/*
 * These two enclose commands that only probe the drive. They do nothing for a drive of another
 * kind. If the probing outlasts `timeout`, the drive is in trouble, and all its errors count.
 */
bool scsi_errors_pause(struct kernel_reader *reader, const char *name, int64_t timeout,
                       struct error *error);
bool scsi_errors_resume(struct kernel_reader *reader, const char *name, struct error *error);
