#include "spool/ledger.h"

#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "spool/disk.h"

/* The counts come first, within one sector, so that a torn write cannot mix their digits. */
enum {
    LEDGER_FILE_SIZE = 2048
};

const char *const LOSS_NAMES[LOSS_COUNT] = {
    [LOSS_EXPIRED] = "expired",     [LOSS_EVICTED] = "evicted", [LOSS_DISK_FULL] = "disk_full",
    [LOSS_UNSPOOLED] = "unspooled", [LOSS_DAMAGED] = "damaged", [LOSS_REFUSED] = "refused",
    [LOSS_REJECTED] = "rejected",   [LOSS_TOO_OLD] = "too_old",
};

const char *const QUEUE_STATE_NAMES[QUEUE_STATE_COUNT] = {
    [QUEUE_OK] = "ok",
    [QUEUE_HOLDING] = "holding",
    [QUEUE_UNREACHABLE] = "unreachable",
    [QUEUE_OVERLOADED] = "overloaded",
    [QUEUE_MISCONFIGURED] = "misconfigured",
    [QUEUE_REFUSING] = "refusing",
    [QUEUE_DISK_ERROR] = "disk_error",
    [QUEUE_BEHIND] = "behind",
    [QUEUE_DROPPING] = "dropping",
};

static void parse_entry(struct ledger *ledger, struct span key, struct span value)
{
    if (span_is(key, "sent"))
        span_to_u64(value, &ledger->sent);
    else if (span_is(key, "sent_at"))
        span_to_i64(value, &ledger->sent_at);
    else if (span_is(key, "lost_at"))
        span_to_i64(value, &ledger->lost_at);
    else if (span_is(key, "since"))
        span_to_i64(value, &ledger->since);
    else if (span_is(key, "retry_at"))
        span_to_i64(value, &ledger->retry_at);
    else if (span_is(key, "incoming_rate"))
        span_to_u64(value, &ledger->incoming_rate);
    else if (span_is(key, "skipped_fields"))
        span_to_u64(value, &ledger->skipped_fields);
    else if (span_is(key, "sending_rate"))
        span_to_u64(value, &ledger->sending_rate);
    else if (span_is(key, "trouble"))
        text_copy_truncated(ledger->error, sizeof ledger->error, value);
    else if (span_is(key, "last_loss"))
        text_copy_truncated(ledger->last_loss, sizeof ledger->last_loss, value);
    for (size_t loss = 0; loss < LOSS_COUNT; loss++)
        if (span_is(key, LOSS_NAMES[loss]))
            span_to_u64(value, &ledger->lost[loss]);
    for (enum queue_state state = 0; state < QUEUE_STATE_COUNT; state++)
        if (span_is(key, "state") && span_is(value, QUEUE_STATE_NAMES[state]))
            ledger->state = state;
}

static bool load(struct ledger_edit *edit, int flags, int lock, struct error *error)
{
    const struct spool_path location = disk_path(QUEUES_DIRECTORY "/%s/ledger", edit->queue);
    char contents[LEDGER_FILE_SIZE];
    struct span line;
    struct span key;

    edit->fd = disk_open(edit->spool, location.text, flags, error);
    if (edit->fd < 0)
        return false;
    const ssize_t length = TEMP_FAILURE_RETRY(flock(edit->fd, lock)) == 0
                               ? pread(edit->fd, contents, sizeof contents, 0)
                               : -1;
    if (length < 0) {
        file_close(&edit->fd);
        return fail_errno(error, "cannot read %s/%s", edit->spool->path, location.text);
    }
    for (struct span rest = {contents, (size_t)length}; span_next(&rest, '\n', &line);)
        if (span_next(&line, ' ', &key))
            parse_entry(&edit->ledger, key, line);
    return true;
}

bool ledger_read(const struct spool *spool, const char *queue, struct ledger *ledger,
                 struct error *error)
{
    struct ledger_edit edit = {.spool = spool, .queue = queue};
    const bool ok = load(&edit, O_RDONLY, LOCK_SH, error) || error->code == ENOENT;

    *ledger = edit.ledger;
    ledger_end(&edit);
    return ok;
}

bool ledger_begin(struct ledger_edit *edit, const struct spool *spool, const char *queue,
                  struct error *error)
{
    *edit = (struct ledger_edit){.spool = spool, .queue = queue};
    return load(edit, O_RDWR | O_CREAT, LOCK_EX, error);
}

static void format(const struct ledger *ledger, struct buf *out)
{
    buf_format(out, "sent %" PRIu64 "\n", ledger->sent);
    for (size_t loss = 0; loss < LOSS_COUNT; loss++)
        buf_format(out, "%s %" PRIu64 "\n", LOSS_NAMES[loss], ledger->lost[loss]);
    buf_format(out, "sent_at %" PRId64 "\nlost_at %" PRId64 "\nsince %" PRId64 "\n",
               ledger->sent_at, ledger->lost_at, ledger->since);
    buf_format(out, "retry_at %" PRId64 "\nincoming_rate %" PRIu64 "\nsending_rate %" PRIu64 "\n",
               ledger->retry_at, ledger->incoming_rate, ledger->sending_rate);
    buf_format(out, "skipped_fields %" PRIu64 "\n", ledger->skipped_fields);
    buf_format(out, "state %s\ntrouble %s\nlast_loss %s\n", QUEUE_STATE_NAMES[ledger->state],
               ledger->error, ledger->last_loss);
    buf_format(out, "%*s\n", (int)(LEDGER_FILE_SIZE - out->length - 1), "");
}

bool ledger_save(const struct ledger_edit *edit, bool durable, struct error *error)
{
    struct buf contents = {0};

    format(&edit->ledger, &contents);
    const bool ok =
        (lseek(edit->fd, 0, SEEK_SET) == 0 && file_write_fd(edit->fd, buf_span(&contents)) &&
         (!durable || fdatasync(edit->fd) == 0)) ||
        fail_errno(error, "cannot write the ledger of %s in %s", edit->queue, edit->spool->path);
    buf_free(&contents);
    return ok;
}

void ledger_end(struct ledger_edit *edit)
{
    file_close(&edit->fd);
}

static void set_text(char text[LEDGER_TEXT_SIZE], const char *value)
{
    char *printable = text_printable(value);

    text_copy_truncated(text, LEDGER_TEXT_SIZE, span_of(printable));
    free(printable);
}

void ledger_add_loss(struct ledger *ledger, enum loss loss, uint64_t points, const char *why)
{
    if (points == 0)
        return;
    ledger->lost[loss] += points;
    ledger->lost_at = clock_wall();
    set_text(ledger->last_loss, why);
}

void ledger_set_state(struct ledger *ledger, enum queue_state state, const char *why)
{
    if (state == QUEUE_OK)
        ledger->since = 0;
    else if (ledger->since == 0)
        ledger->since = clock_wall();
    ledger->state = state;
    set_text(ledger->error, why);
}

bool ledger_count_loss(const struct spool *spool, const char *queue, enum loss loss,
                       uint64_t points, const char *why, struct error *error)
{
    struct ledger_edit edit;
    bool ok = ledger_begin(&edit, spool, queue, error);

    ledger_add_loss(&edit.ledger, loss, points, why);
    ok = ok && ledger_save(&edit, true, error);
    ledger_end(&edit);
    return ok;
}

bool queue_state_is_stalled(enum queue_state state)
{
    return state != QUEUE_OK && state != QUEUE_HOLDING && state != QUEUE_BEHIND &&
           state != QUEUE_DROPPING;
}

uint64_t ledger_lost(const struct ledger *ledger)
{
    uint64_t points = 0;

    for (size_t loss = 0; loss < LOSS_COUNT; loss++)
        points += ledger->lost[loss];
    return points;
}
