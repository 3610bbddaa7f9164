#include "spool/queue/ledger.h"

#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "spool/fs_ops.h"
#include "spool/queue_name.h"

#define SPARE_DIRECTORY "spare-ledgers"

/* A writer holds its lock for one sync, unless the disk hangs. */
#define READ_LOCK_WAIT SECOND
#define READ_LOCK_POLL (2 * MILLISECOND)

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
    else if (span_is(key, "unconfirmed"))
        span_to_u64(value, &ledger->unconfirmed);
    else if (span_is(key, "filtered"))
        span_to_u64(value, &ledger->filtered);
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

static struct spool_path ledger_path(const char *queue)
{
    return fs_path(QUEUES_DIRECTORY "/%s/ledger", queue);
}

static struct spool_path spare_path(const char *queue)
{
    return fs_path(SPARE_DIRECTORY "/%s", queue);
}

/* A reader that does not get the lock in time reads without it. */
static bool lock_file(int fd, bool for_writing)
{
    const int64_t deadline = clock_mono() + READ_LOCK_WAIT;

    if (for_writing)
        return TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0;
    while (flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK && clock_mono() < deadline)
        clock_sleep(READ_LOCK_POLL);
    return true;
}

/* Opens, locks and reads a file. Returns its descriptor, or -1. */
static int load(const struct spool *spool, const char *path, int flags, struct ledger *ledger,
                struct error *error)
{
    char contents[LEDGER_FILE_SIZE];
    struct span line;
    struct span key;
    int fd = fs_open(spool, path, flags, error);

    *ledger = (struct ledger){0};
    if (fd < 0)
        return -1;
    fs_call_begin();
    const ssize_t length =
        lock_file(fd, flags != O_RDONLY) ? pread(fd, contents, sizeof contents, 0) : -1;
    fs_call_end();
    if (length < 0) {
        error_set(error, errno, "cannot read %s/%s", spool->path, path);
        file_close(&fd);
        return -1;
    }
    for (struct span rest = {contents, (size_t)length}; span_next(&rest, '\n', &line);)
        if (span_next(&line, ' ', &key))
            parse_entry(ledger, key, line);
    return fd;
}

/* There is usually no spare, so one that cannot be read counts as empty. */
bool ledger_read(const struct spool *spool, const char *queue, struct ledger *ledger,
                 struct error *error)
{
    struct ledger spare;
    int fd = load(spool, ledger_path(queue).text, O_RDONLY, ledger, error);
    int spare_fd = load(spool, spare_path(queue).text, O_RDONLY, &spare, IGNORE_ERROR);
    const bool ok = fd >= 0 || error->code == ENOENT;

    ledger_add_counts(ledger, &spare);
    if (spare.state != QUEUE_OK) {
        ledger->since = spare.since;
        ledger_set_state(ledger, spare.state, spare.error);
    }
    file_close(&spare_fd);
    file_close(&fd);
    return ok;
}

bool ledger_begin(struct ledger_edit *edit, const struct spool *spool, const char *queue,
                  struct error *error)
{
    *edit = (struct ledger_edit){.spool = spool, .queue = queue};
    edit->fd = load(spool, ledger_path(queue).text, O_RDWR | O_CREAT, &edit->ledger, error);
    if (edit->fd < 0 && error->code == ENOENT)
        return false;
    if (edit->fd < 0) {
        edit->failure = *error;
        ledger_read(spool, queue, &edit->ledger, error);
    }
    edit->saved = edit->ledger;
    edit->open = true;
    return true;
}

static void format(const struct ledger *ledger, struct buf *out)
{
    buf_format(out, "sent %" PRIu64 "\n", ledger->sent);
    buf_format(out, "unconfirmed %" PRIu64 "\n", ledger->unconfirmed);
    buf_format(out, "filtered %" PRIu64 "\n", ledger->filtered);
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

static bool store(int fd, const struct ledger *ledger, bool durable)
{
    struct buf contents = {0};

    format(ledger, &contents);
    fs_call_begin();
    const bool ok = lseek(fd, 0, SEEK_SET) == 0 && file_write_fd(fd, buf_span(&contents)) &&
                    (!durable || fdatasync(fd) == 0);
    fs_call_end();
    buf_free(&contents);
    return ok;
}

/* A spare that was merged and removed while we waited for its lock is created anew. */
static int lock_spare(const struct spool *spool, const char *queue, struct ledger *spare,
                      struct error *error)
{
    struct stat status;

    if (!fs_make_directory(spool, SPARE_DIRECTORY, error))
        return -1;
    for (;;) {
        int fd = load(spool, spare_path(queue).text, O_RDWR | O_CREAT, spare, error);
        if (fd < 0 || fstat(fd, &status) != 0 || status.st_nlink > 0)
            return fd;
        file_close(&fd);
    }
}

/*
 * A count that was corrected downwards wraps around here, and again when it is added. If this
 * fails, the caller reports why the ledger itself cannot be written, which is what needs mending.
 */
static bool save_changes_to_spare(const struct ledger_edit *edit, bool durable)
{
    struct ledger changes = edit->ledger;
    struct ledger spare;
    int fd = lock_spare(edit->spool, edit->queue, &spare, IGNORE_ERROR);

    if (fd < 0)
        return false;
    changes.sent -= edit->saved.sent;
    changes.unconfirmed -= edit->saved.unconfirmed;
    changes.filtered -= edit->saved.filtered;
    changes.skipped_fields -= edit->saved.skipped_fields;
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        changes.lost[loss] -= edit->saved.lost[loss];
    ledger_add_counts(&spare, &changes);
    ledger_set_state(&spare, QUEUE_DISK_ERROR, edit->failure.text);
    const bool ok = store(fd, &spare, durable) &&
                    (!durable || fs_sync(edit->spool, SPARE_DIRECTORY, IGNORE_ERROR));
    file_close(&fd);
    return ok;
}

bool ledger_save(struct ledger_edit *edit, bool durable, struct error *error)
{
    if (edit->fd >= 0 && !store(edit->fd, &edit->ledger, durable)) {
        error_set(&edit->failure, errno, "cannot write %s/%s", edit->spool->path,
                  ledger_path(edit->queue).text);
        file_close(&edit->fd);
    }
    if (edit->fd < 0 && !save_changes_to_spare(edit, durable)) {
        *error = edit->failure;
        return false;
    }
    edit->saved = edit->ledger;
    return true;
}

bool ledger_create(const struct spool *spool, const char *queue, struct error *error)
{
    struct stat status;
    struct ledger_edit edit;

    if (fs_stat(spool, ledger_path(queue).text, &status, error) && status.st_size > 0)
        return true;
    const bool ok = ledger_begin(&edit, spool, queue, error) && ledger_save(&edit, false, error);
    ledger_end(&edit);
    return ok;
}

void ledger_end(struct ledger_edit *edit)
{
    file_close(&edit->fd);
    edit->open = false;
}

/*
 * The ledger is first rewritten unchanged, or one whose syncs fail would gain the counts each time.
 * The spare is removed last, so a crash can overstate a loss but not hide it. After a failure
 * it stays, `status` goes on showing its error, and the next sweep tries again.
 */
static void merge_spare(const char *queue, unsigned char type, void *context)
{
    const struct spool *spool = context;
    struct ledger ledger;
    struct ledger spare;

    (void)type;
    if (!queue_name_is_valid(queue))
        return;
    int fd = load(spool, ledger_path(queue).text, O_RDWR | O_CREAT, &ledger, IGNORE_ERROR);
    int spare_fd = fd >= 0 ? load(spool, spare_path(queue).text, O_RDWR, &spare, IGNORE_ERROR) : -1;
    if (spare_fd >= 0 && fs_check_writable(spool, SPARE_DIRECTORY, IGNORE_ERROR) &&
        store(fd, &ledger, true)) {
        ledger_add_counts(&ledger, &spare);
        if (store(fd, &ledger, true))
            fs_remove(spool, spare_path(queue).text, IGNORE_ERROR);
    }
    file_close(&spare_fd);
    file_close(&fd);
}

void ledger_merge_spares(const struct spool *spool)
{
    fs_walk(spool, SPARE_DIRECTORY, merge_spare, (void *)spool, IGNORE_ERROR);
}

bool ledger_delete(const struct spool *spool, const char *queue, struct error *error)
{
    return fs_remove(spool, spare_path(queue).text, error) &&
           fs_remove(spool, ledger_path(queue).text, error);
}

void ledger_add_counts(struct ledger *ledger, const struct ledger *other)
{
    ledger->sent += other->sent;
    ledger->unconfirmed += other->unconfirmed;
    ledger->filtered += other->filtered;
    ledger->skipped_fields += other->skipped_fields;
    ledger->sent_at = MAX(ledger->sent_at, other->sent_at);
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        ledger->lost[loss] += other->lost[loss];
    if (other->lost_at > ledger->lost_at) {
        ledger->lost_at = other->lost_at;
        memcpy(ledger->last_loss, other->last_loss, sizeof other->last_loss);
    }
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
