/*
 * A record is "PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;TEXT", and lines that start with a space may
 * follow it. The kernel escapes what is not printable.
 */
#include "collectors/linux/events/log_reader.h"

#include <inttypes.h>
#include <syslog.h>
#include <unistd.h>

#include "base/text.h"

enum {
    RECORD_SIZE_LIMIT = 8192, /* the kernel's own. It fails a read that has less room */
    READ_LIMIT = 1 << 20,     /* for one call, so that an endless flood does not hold up the loop */
    ATTACHING_LIMIT = 1 << 16,
};

/* No machine runs this long, and sums of such times cannot overflow. */
#define UPTIME_LIMIT (DAY * 365 * 50)

static const struct message_pattern LOST_RECORDS = {
    EVENT_OVERFLOW, "the kernel has overwritten messages before they were read"};

struct log_record {
    uint64_t priority;
    uint64_t sequence;
    uint64_t microseconds;
    struct span header;
    struct span text;
};

static bool parse_record(struct span line, struct log_record *record)
{
    uint64_t *const numbers[] = {&record->priority, &record->sequence, &record->microseconds};

    record->text = line;
    if (!span_next(&record->text, ';', &record->header))
        return false;
    struct span columns = record->header;
    struct span column;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (!span_next(&columns, ',', &column) || !span_to_u64(column, numbers[i]))
            return false;
    return record->sequence <= INT64_MAX && record->microseconds <= UPTIME_LIMIT / MICROSECOND;
}

/*
 * The log has the scheduler's clock, which NTP does not steer, and which no call reads. In a year
 * it can drift by many minutes. But a record was made after the last reading and before this one,
 * so each that seems to lie outside those bounds corrects the offset.
 */
static int64_t second_of(struct log_position *position, const struct log_record *record,
                         struct instant now)
{
    const int64_t logged = (int64_t)record->microseconds * MICROSECOND;
    const int64_t mono = MIN(MAX(logged + position->offset, position->read_at), now.mono);
    const int64_t wall = now.wall - (now.mono - mono);

    position->offset = mono - logged;
    return wall - wall % SECOND + (wall % SECOND > 0 ? SECOND : 0);
}

static void add_to_group(struct log_reader *reader, const struct message_match *match,
                         int64_t second, struct span text, uint64_t count)
{
    reader->key.length = 0;
    buf_format(&reader->key, "%p %" PRId64 " %.*s %.*s", (const void *)match->pattern, second,
               SPAN_ARGS(match->block), SPAN_ARGS(match->address));
    struct message_group *group = map_get(&reader->by_key, buf_span(&reader->key));

    if (group == NULL) {
        struct buf first = {0};
        text_add_storable(&first, text);
        group = xcalloc(1, sizeof *group);
        *group = (struct message_group){
            .pattern = match->pattern,
            .second = second,
            .block = xstrndup(match->block.data, match->block.length),
            .address = xstrndup(match->address.data, match->address.length),
            .first = buf_release(&first),
        };
        map_put(&reader->by_key, buf_span(&reader->key), group);
        reader->groups =
            xgrow(reader->groups, reader->count, &reader->capacity, sizeof(struct message_group *));
        reader->groups[reader->count++] = group;
    }
    group->count += count;
}

/* Also notes which SCSI disks are being attached. */
static bool is_event(struct log_reader *reader, const struct message_match *match)
{
    const bool is_attaching = map_get(&reader->attaching, match->address) != NULL;

    switch (match->pattern->use) {
    case USE_ALWAYS:
    case USE_WITH_DRIVE:
        return true;
    case USE_ONCE_ATTACHED:
        return !is_attaching;
    case USE_ATTACH_START:
        if (!is_attaching && reader->attaching.count < ATTACHING_LIMIT)
            map_put(&reader->attaching, match->address, reader);
        break;
    case USE_ATTACH_END:
        map_remove(&reader->attaching, match->address);
        break;
    case USE_NEVER:
        break;
    }
    return false;
}

static void take_record(struct log_reader *reader, const struct log_record *record,
                        struct instant now, bool is_copied)
{
    const int64_t second = second_of(&reader->position, record, now);
    struct message_match match = {&LOST_RECORDS, span_of(""), span_of("")};

    if (reader->counts_gaps && record->sequence > reader->position.next)
        add_to_group(reader, &match, second, span_of(LOST_RECORDS.text),
                     record->sequence - reader->position.next);
    reader->position.next = record->sequence + 1;
    reader->counts_gaps = true;

    /* The kernel gives another facility to whatever a program writes into the log. */
    const bool matches = record->priority <= LOG_PRIMASK && message_match(record->text, &match);
    if (matches && is_event(reader, &match))
        add_to_group(reader, &match, second, record->text, 1);
    if (is_copied)
        buf_format(&reader->copy, "%.*s;%.*s\n", SPAN_ARGS(record->header),
                   matches ? (int)record->text.length : 0, record->text.data);
}

/* A read of the device gives one whole record, but a read of a file may end within a line. */
static void take_input(struct log_reader *reader, struct instant now, bool is_copied)
{
    const char *end = memrchr(reader->input.data, '\n', reader->input.length);
    struct span lines =
        span_between(reader->input.data, end != NULL ? end + 1 : reader->input.data);
    const size_t length = lines.length;
    struct log_record record;

    for (struct span line; span_next(&lines, '\n', &line);)
        if (parse_record(line, &record) && record.sequence >= reader->position.next)
            take_record(reader, &record, now, is_copied);
    buf_drop(&reader->input, length);
}

static void close_log(struct log_reader *reader)
{
    if (reader->is_open)
        file_close(&reader->fd);
    reader->is_open = false;
    buf_free(&reader->input);
}

bool log_reader_open(struct log_reader *reader, const struct root *root, struct error *error)
{
    char *path = root_path(root, KMSG_PATH);

    close_log(reader);
    reader->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    reader->is_open = reader->fd >= 0;
    if (!reader->is_open)
        error_set(error, errno, "cannot read %s", path);
    free(path);
    return reader->is_open;
}

bool log_reader_read(struct log_reader *reader, struct root *root, const struct instant *now,
                     struct error *error)
{
    const int64_t started = now != NULL ? now->mono : clock_mono();

    for (size_t i = 0; i < READ_LIMIT; i++) {
        char *room = buf_room(&reader->input, RECORD_SIZE_LIMIT);
        const ssize_t length = read(reader->fd, room, RECORD_SIZE_LIMIT);
        /* EPIPE tells of lost records, which the next sequence number will count. */
        if (length < 0 && (errno == EPIPE || errno == EINTR))
            continue;
        if (length < 0 && errno != EAGAIN)
            return fail_errno(error, "cannot read /" KMSG_PATH);
        if (length <= 0) {
            reader->position.read_at = started;
            break;
        }
        reader->input.length += (size_t)length;
        take_input(reader, now != NULL ? *now : clock_now(), root->copy_to != NULL);
        if (reader->input.length > RECORD_SIZE_LIMIT) {
            reader->input.length = 0;
            return fail(error, "/" KMSG_PATH " has a line of over %d bytes", RECORD_SIZE_LIMIT);
        }
    }
    root_copy(root, KMSG_PATH, buf_span(&reader->copy));
    return true;
}

static void free_group(void *value)
{
    struct message_group *group = value;

    free(group->block);
    free(group->address);
    free(group->first);
    free(group);
}

void log_reader_clear(struct log_reader *reader)
{
    map_free(&reader->by_key, free_group);
    reader->count = 0;
}

void log_reader_free(struct log_reader *reader)
{
    close_log(reader);
    log_reader_clear(reader);
    free(reader->groups);
    map_free(&reader->attaching, NULL);
    buf_free(&reader->key);
    buf_free(&reader->copy);
    *reader = (struct log_reader){0};
}
