#include "send/protocol/prometheus/metric_log.h"

#include <endian.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "spool/queue/queue.h"

static const char HEADER[sizeof(struct metric_record)] = "statspool metrics 1\n";

/* Longer than a backlog waits by default, or than `spool resend` reaches back. */
#define LIFETIME (3 * DAY / MILLISECOND)

/* A name's record shows its last use to within this, which spares writing it all the time. */
#define CLAIM_PRECISION (HOUR / MILLISECOND)

enum {
    MAX_RECORDS = 1000000, /* after pruning. Each takes 72 bytes in memory */
    MIN_PRUNED = 10000,
    FIRST_SLOTS = 256,
};

static uint32_t *find_slot(const struct metric_log *log, uint64_t hash)
{
    size_t at = hash & (log->slot_count - 1);

    while (log->slots[at] != 0 && log->records[log->slots[at] - 1].hash != hash)
        at = (at + 1) & (log->slot_count - 1);
    return &log->slots[at];
}

static void make_slots(struct metric_log *log)
{
    free(log->slots);
    for (log->slot_count = FIRST_SLOTS; log->slot_count < 3 * log->count;)
        log->slot_count *= 2;
    log->slots = xcalloc(log->slot_count, sizeof *log->slots);
    for (uint32_t i = 0; i < log->count; i++)
        *find_slot(log, log->records[i].hash) = i + 1;
}

uint32_t metric_log_find(struct metric_log *log, uint64_t hash)
{
    /* Metrics nearly always come in the order in which they first did. */
    if (log->expected < log->count && log->records[log->expected].hash == hash)
        return log->expected++;
    if (2 * log->count >= log->slot_count)
        make_slots(log);
    uint32_t *slot = find_slot(log, hash);

    if (*slot != 0) {
        log->expected = *slot;
        return *slot - 1;
    }
    if (log->count == log->capacity) {
        log->records = xgrow(log->records, log->count, &log->capacity, sizeof *log->records);
        log->states = xrealloc(log->states, log->capacity, sizeof *log->states);
    }
    const uint32_t index = (uint32_t)log->count++;
    *metric_log_edit(log, index) = (struct metric_record){hash, INT64_MAX, NO_SAMPLE, 0, NO_SAMPLE};
    log->states[index] = (struct metric_state){0};
    *slot = index + 1;
    return index;
}

/* A name has a record of its own, with the owner for a value. */
bool metric_log_claim(struct metric_log *log, uint64_t name, uint64_t owner, int64_t now)
{
    const uint32_t index = metric_log_find(log, name);
    const struct metric_record *record = &log->records[index];

    if (record->newest == NO_SAMPLE)
        metric_log_edit(log, index)->value = owner;
    if (record->newest < now - CLAIM_PRECISION)
        metric_log_edit(log, index)->newest = now;
    return record->value == owner;
}

static void keep_newer_than(struct metric_log *log, int64_t time)
{
    size_t count = 0;

    for (size_t i = 0; i < log->count; i++) {
        if (MAX(log->records[i].newest, log->records[i].tried) > time) {
            log->records[count] = log->records[i];
            log->states[count++] = log->states[i];
        }
    }
    log->count = count;
}

void metric_log_prune(struct metric_log *log, int64_t now)
{
    if (log->count < MAX(2 * log->pruned_count, MIN_PRUNED))
        return;
    keep_newer_than(log, now - LIFETIME);
    for (int64_t age = LIFETIME / 2; log->count > MAX_RECORDS; age /= 2)
        keep_newer_than(log, age > 0 ? now - age : INT64_MAX);
    make_slots(log);
    log->pruned_count = log->count;
    log->changed_first = 0;
    log->changed_end = MAX(log->count, 1);
}

/* Turns records into the file's byte order, or back. */
static void swap_bytes(struct metric_record *records, size_t count)
{
    for (struct metric_record *record = records; record < records + count; record++)
        *record = (struct metric_record){
            htole64(record->hash), (int64_t)htole64((uint64_t)record->first),
            (int64_t)htole64((uint64_t)record->newest), htole64(record->value),
            (int64_t)htole64((uint64_t)record->tried)};
}

void metric_log_load(struct metric_log *log, const char *spool_dir, const char *queue)
{
    const size_t limit = 4 * sizeof(struct metric_record) * MAX_RECORDS;
    struct spool spool;
    struct buf file = {0};
    struct error error;

    if (!spool_open(&spool, spool_dir, SPOOL_EXISTING, &error) ||
        !fs_read(&spool, queue_metrics_path(queue).text, limit, &file, &error)) {
        log_debug("%s", error.text);
    } else if (file.length > sizeof HEADER && memcmp(file.data, HEADER, sizeof HEADER) == 0) {
        log->capacity = log->count = (file.length - sizeof HEADER) / sizeof *log->records;
        log->records = xcalloc(log->count, sizeof *log->records);
        log->states = xcalloc(log->count, sizeof *log->states);
        memcpy(log->records, file.data + sizeof HEADER, log->count * sizeof *log->records);
        swap_bytes(log->records, log->count);
    }
    buf_free(&file);
    spool_close(&spool);
}

/* A file that is new, or that a failure has left short, is written whole. */
static bool write_changes(struct metric_log *log, int fd)
{
    const size_t size = sizeof *log->records;
    struct stat status;

    if (fstat(fd, &status) != 0)
        return false;
    const bool is_short = (size_t)status.st_size < sizeof HEADER + log->changed_first * size;
    const size_t first = is_short ? 0 : log->changed_first;
    const size_t count = (is_short ? log->count : MIN(log->changed_end, log->count)) - first;
    const off_t end = (off_t)(sizeof HEADER + log->count * size);

    swap_bytes(log->records + first, count);
    const bool ok =
        (first == 0 ? file_write_fd(fd, (struct span){HEADER, sizeof HEADER})
                    : lseek(fd, (off_t)(sizeof HEADER + first * size), SEEK_SET) >= 0) &&
        file_write_fd(fd, (struct span){(const char *)(log->records + first), count * size}) &&
        (status.st_size <= end || ftruncate(fd, end) == 0);
    swap_bytes(log->records + first, count);
    return ok;
}

/* It is not synced: an older log after a power cut only makes the search for repeats longer. */
void metric_log_save(struct metric_log *log, const char *spool_dir, const char *queue)
{
    struct spool spool;
    struct error error;
    int fd = -1;

    if (log->changed_end == 0)
        return;
    if (spool_open(&spool, spool_dir, SPOOL_EXISTING, &error))
        fd = fs_open(&spool, queue_metrics_path(queue).text, O_WRONLY | O_CREAT, &error);
    fs_call_begin();
    const bool ok = fd >= 0 && (write_changes(log, fd) ||
                                fail_errno(&error, "cannot write the metrics of %s", queue));
    fs_call_end();
    if (ok)
        log->changed_end = 0;
    else
        log_debug("%s", error.text);
    file_close(&fd);
    spool_close(&spool);
}

void metric_log_free(struct metric_log *log)
{
    free(log->records);
    free(log->states);
    free(log->slots);
    *log = (struct metric_log){0};
}
