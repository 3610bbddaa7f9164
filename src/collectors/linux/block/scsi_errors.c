#include "collectors/linux/block/scsi_errors.h"

#include "base/clock.h"
#include "host/boot_record.h"
#include "host/topology.h"

#define RECORD_NAME "%s.errors"

static const char *const COUNT_FILES[SCSI_COUNTS] = {"ioerr_cnt", "iotmo_cnt"};

/* The file has these numbers in this order, on one line. */
struct probe_record {
    double paused_until;         /* monotonic seconds; 0 once the probing has ended */
    struct scsi_errors kernel;   /* the kernel's counts when it was written */
    struct scsi_errors reported; /* what they stood for */
};

static struct scsi_errors read_kernel_counts(struct kernel_reader *reader, const char *name)
{
    char *directory = block_directory(name);
    struct scsi_errors errors;

    for (enum scsi_count i = 0; i < SCSI_COUNTS; i++)
        errors.counts[i] = kernel_read_number(reader, "%s/device/%s", directory, COUNT_FILES[i]);
    free(directory);
    return errors;
}

/* False if the drive has not been probed. */
static bool read_record(struct kernel_reader *reader, const char *name, struct probe_record *record)
{
    struct span line;

    if (!kernel_read_lines(reader, &line, BOOT_RECORDS "/" RECORD_NAME, name))
        return false;
    if (kernel_parse_numbers(&line, &record->paused_until, 1) == 1 &&
        kernel_parse_numbers(&line, record->kernel.counts, SCSI_COUNTS) == SCSI_COUNTS &&
        kernel_parse_numbers(&line, record->reported.counts, SCSI_COUNTS) == SCSI_COUNTS)
        return true;
    kernel_reject(reader, "is not a record of a drive's errors");
    return false;
}

static bool write_record(const struct root *root, const char *name,
                         const struct probe_record *record, struct error *error)
{
    char *record_name = xformat(RECORD_NAME, name);
    char *line =
        xformat("%.3f %.0f %.0f %.0f %.0f\n", record->paused_until,
                record->kernel.counts[SCSI_ERRORS], record->kernel.counts[SCSI_TIMEOUTS],
                record->reported.counts[SCSI_ERRORS], record->reported.counts[SCSI_TIMEOUTS]);
    const bool ok = boot_record_write(root, record_name, line, error);

    free(line);
    free(record_name);
    return ok;
}

static double seconds_now(void)
{
    return (double)clock_mono() / SECOND;
}

static bool is_paused(const struct root *root, const struct probe_record *record)
{
    return record->paused_until > (root->replaying ? 0 : seconds_now());
}

static bool has_fallen(const struct scsi_errors *now, const struct scsi_errors *before)
{
    return now->counts[SCSI_ERRORS] < before->counts[SCSI_ERRORS] ||
           now->counts[SCSI_TIMEOUTS] < before->counts[SCSI_TIMEOUTS];
}

static bool is_known(const struct scsi_errors *errors)
{
    return !isnan(errors->counts[SCSI_ERRORS]) && !isnan(errors->counts[SCSI_TIMEOUTS]);
}

/* `kernel` was read before the record is, so that it holds no probing of which that is unaware. */
static struct scsi_errors without_probing(struct kernel_reader *reader, const char *name,
                                          struct scsi_errors kernel)
{
    struct probe_record record;

    if (!is_known(&kernel) || !read_record(reader, name, &record))
        return kernel;
    /* Either the record is newer than the counts, or the drive has been attached anew. */
    if (has_fallen(&kernel, &record.kernel)) {
        kernel = read_kernel_counts(reader, name);
        return has_fallen(&kernel, &record.kernel) ? kernel : record.reported;
    }
    if (!is_paused(reader->root, &record))
        for (enum scsi_count i = 0; i < SCSI_COUNTS; i++)
            record.reported.counts[i] += kernel.counts[i] - record.kernel.counts[i];
    return record.reported;
}

struct scsi_errors scsi_errors_read(struct kernel_reader *reader, const char *name)
{
    return without_probing(reader, name, read_kernel_counts(reader, name));
}

bool scsi_errors_pause(struct kernel_reader *reader, const char *name, int64_t timeout,
                       struct error *error)
{
    const struct scsi_errors kernel = read_kernel_counts(reader, name);
    const struct probe_record record = {seconds_now() + (double)timeout / SECOND, kernel,
                                        without_probing(reader, name, kernel)};

    return !is_known(&kernel) || write_record(reader->root, name, &record, error);
}

bool scsi_errors_resume(struct kernel_reader *reader, const char *name, struct error *error)
{
    const struct scsi_errors kernel = read_kernel_counts(reader, name);
    struct probe_record record;

    if (!is_known(&kernel) || !read_record(reader, name, &record))
        return true;
    record = (struct probe_record){0, kernel, without_probing(reader, name, kernel)};
    return write_record(reader->root, name, &record, error);
}
