/*
 * Each file-system call of each operation on the spool is made to fail, to be the last before a
 * crash, and to block while other processes use the spool. The linker routes those calls through
 * here. Syncs are noted instead of made: a crashed process loses nothing without them, and their
 * order is checked by itself.
 */
#include "unit.h"

#include <dirent.h>
#include <ftw.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "archive/recording.h"
#include "base/clock.h"
#include "base/codec/gzip.h"
#include "history/inventory.h"
#include "line/group.h"
#include "spool/history.h"
#include "spool/queue/queue_move.h"
#include "spool/queue/stats.h"
#include "spool/sweep/sweep.h"
#include "spool/write/publish.h"
#include "spool/write/quarantine.h"
#include "spool/write/replace.h"

enum {
    OLD_BATCHES = 4,
    ACKNOWLEDGED = 1,
    FAULT_REACHED = 2
};

enum fault {
    FAULT_ERROR,
    FAULT_CRASH,
    FAULT_BLOCK,
    FAULT_COUNT,
};

static int calls_left; /* until the fault; 0 for none */
static enum fault fault;
static _Atomic int64_t *call_since; /* shared with the process under test */
static bool reached;
static struct buf trace;

static bool fails(void)
{
    if (calls_left == 0 || --calls_left > 0)
        return false;
    if (fault == FAULT_CRASH)
        _exit(FAULT_REACHED);
    reached = true;
    if (fault == FAULT_BLOCK)
        return raise(SIGSTOP) != 0;
    errno = EIO;
    return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
#define WRAP(type, failure, name, parameters, arguments, mark) \
    type __real_##name parameters;                             \
    type __wrap_##name parameters;                             \
    type __wrap_##name parameters                              \
    {                                                          \
        buf_add_text(&trace, mark);                            \
        return fails() ? failure : __real_##name arguments;    \
    }

// clang-format off
WRAP(int, -1, openat, (int dir, const char *path, int flags, mode_t mode), (dir, path, flags, mode), "")
WRAP(ssize_t, -1, read, (int fd, void *out, size_t size), (fd, out, size), "")
WRAP(ssize_t, -1, pread, (int fd, void *out, size_t size, off_t at), (fd, out, size, at), "")
WRAP(ssize_t, -1, write, (int fd, const void *bytes, size_t size), (fd, bytes, size), "write ")
WRAP(int, -1, linkat, (int a, const char *from, int b, const char *to, int flags), (a, from, b, to, flags), "link ")
WRAP(int, -1, renameat, (int a, const char *from, int b, const char *to), (a, from, b, to), "rename ")
WRAP(int, -1, unlinkat, (int dir, const char *path, int flags), (dir, path, flags), "unlink ")
WRAP(int, -1, mkdirat, (int dir, const char *path, mode_t mode), (dir, path, mode), "")
WRAP(int, -1, fstatat, (int dir, const char *path, struct stat *out, int flags), (dir, path, out, flags), "")
WRAP(int, -1, faccessat, (int dir, const char *path, int mode, int flags), (dir, path, mode, flags), "")
WRAP(int, -1, fcntl, (int fd, int command, void *argument), (fd, command, argument), "")
WRAP(int, -1, flock, (int fd, int operation), (fd, operation), "")
WRAP(DIR *, NULL, fdopendir, (int fd), (fd), "")
// clang-format on

/* A reader's wait for a blocked writer's lock is real, but need not take real time here. */
static int64_t time_slept;

int64_t __real_clock_mono(void);
int64_t __wrap_clock_mono(void);
int64_t __wrap_clock_mono(void)
{
    return __real_clock_mono() + time_slept;
}

void __wrap_clock_sleep(int64_t duration);
void __wrap_clock_sleep(int64_t duration)
{
    time_slept += duration;
}

int __wrap_fsync(int fd);
int __wrap_fsync(int fd)
{
    struct stat status;

    buf_add_text(&trace, fstat(fd, &status) == 0 && S_ISDIR(status.st_mode) ? "syncdir " : "sync ");
    return fails() ? -1 : 0;
}

int __wrap_fdatasync(int fd);
int __wrap_fdatasync(int fd)
{
    return __wrap_fsync(fd);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)

static const char *const QUEUES[] = {"a", "b"};
static struct routes routes;
static struct spool spool;
static struct batch old[OLD_BATCHES];
static struct error error;
static char *directory;

static struct batch build_line(struct batch_builder *builder, const char *name, int number,
                               int64_t time)
{
    char *line = xformat("%s%d v=1 1\n", name, number);

    batch_builder_free(builder);
    batch_builder_add(builder, span_of(line), 1);
    free(line);
    return batch_builder_finish(builder, time);
}

static bool publish_line(const char *name, int number, int64_t time, struct batch *batch)
{
    struct batch_builder builder = {0};
    struct queue_fault lost = {0};

    *batch = build_line(&builder, name, number, time);
    const bool ok = publish_batch(&spool, &routes, STREAM_POINTS, batch, &builder, &lost, &error);
    batch_builder_free(&builder);
    return ok;
}

/* The last old batch is too far from the others to join them, which ends their run. */
static void make_spool(void)
{
    directory = xstrdup("spool-faults-XXXXXX");
    assert_non_null(mkdtemp(directory));
    assert_true(spool_open(&spool, directory, SPOOL_CREATE, &error));
    for (int i = 0; i < OLD_BATCHES; i++)
        assert_true(
            publish_line("old", i, clock_wall() - (i < OLD_BATCHES - 1 ? 2 : 1) * HOUR, &old[i]));
    trace.length = 0;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *location)
{
    (void)status;
    (void)type;
    (void)location;
    return remove(path);
}

static void remove_spool(void)
{
    spool_close(&spool);
    assert_int_equal(nftw(directory, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
    free(directory);
}

static bool sweep_with(int64_t max_age)
{
    const struct spool_limits limits = {{max_age, max_age}, (int64_t)GIB, {0}, DAY, (int64_t)GIB};
    struct clock_steps steps = {0};
    struct sweep sweep = {&spool, &routes, &limits, &steps, &(struct trim_schedule){0}};

    return sweep_spool(&sweep, &error);
}

/* The operations */

static bool publish(void)
{
    struct batch batch;

    return publish_line("new", 0, clock_wall(), &batch);
}

static bool stage_two(void)
{
    struct stage stage;
    struct batch_builder builder = {0};
    bool ok = stage_begin(&stage, &spool, &error);

    for (int i = 0; ok && i < 2; i++) {
        const struct batch batch = build_line(&builder, "new", i, clock_wall());
        ok = stage_add(&stage, &batch, buf_span(&builder.compressed), &error);
    }
    ok = ok && stage_commit(&stage, &routes, &(struct queue_fault){0}, &error);
    stage_end(&stage);
    batch_builder_free(&builder);
    return ok;
}

static bool join(void)
{
    return sweep_with(2 * DAY);
}

/* With no routes the queues are orphans, which count as stalled. */
static bool recompress(void)
{
    const struct spool_limits limits = {{DAY, DAY}, (int64_t)GIB, {0}, DAY, (int64_t)GIB};
    struct sweep sweep = {&spool,
                          &(struct routes){0},
                          &limits,
                          &(struct clock_steps){0},
                          &(struct trim_schedule){0},
                          .sort_lines = line_group_by_series};

    return sweep_spool(&sweep, &error);
}

static bool expire(void)
{
    return sweep_with(MINUTE);
}

static bool refuse_and_requeue(void)
{
    struct batch_builder builder = {0};
    uint64_t points = 0;

    const struct batch batch = build_line(&builder, "old", 0, old[0].time);
    const bool ok =
        quarantine_refused(&spool, "a", &batch, buf_span(&builder.compressed), "why", &error) &&
        queue_remove(&spool, "a", SUBDIR_READY, &old[0], &error) &&
        quarantine_requeue(&spool, "a", &points, &points, &error);
    batch_builder_free(&builder);
    return ok;
}

static bool move_away_and_back(void)
{
    uint64_t points = 0;

    return queue_move(&spool, "a", "renamed", &points, &error) &&
           queue_move(&spool, "renamed", "a", &points, &error);
}

/* The checks */

static void read_queue(const char *queue, struct buf *text)
{
    struct batch_list batches = {0};

    for (enum queue_subdir subdir = 0; subdir < SUBDIR_COUNT; subdir++) {
        assert_true(queue_list(&spool, queue, subdir, &batches, &error));
        for (size_t i = 0; i < batches.count; i++) {
            const struct batch *batch = &batches.items[i];
            struct buf stored = {0};
            assert_int_equal(queue_fetch(&spool, queue_batch_path(queue, subdir, batch).text, batch,
                                         &stored, &error),
                             FETCH_OK);
            assert_true(gzip_inflate(buf_span(&stored), MIB, text));
            buf_free(&stored);
        }
    }
    batch_list_free(&batches);
}

/* How many of the lines NAME0 to NAME(count - 1) a queue has, under either of its names. */
static int count_lines(const char *queue, const char *name, int count)
{
    struct buf text = {0};
    int found = 0;

    read_queue(queue, &text);
    if (strcmp(queue, "a") == 0)
        read_queue("renamed", &text);
    for (int i = 0; i < count; i++) {
        char *line = xformat("%s%d v=1 1\n", name, i);
        found += span_contains(buf_span(&text), line);
        free(line);
    }
    buf_free(&text);
    return found;
}

/* History may miss a new batch after an error, but a join must not lose it an old one. */
static void check_history(void)
{
    struct history_list list = {0};
    uint64_t old_points = 0;

    assert_true(history_list(&spool, SHELF_HISTORY, &list, &error));
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i].batch.time <= old[OLD_BATCHES - 1].time)
            old_points += list.items[i].batch.points;
    assert_true(old_points >= OLD_BATCHES);
    history_list_free(&list);
}

static void check_spool(int new_lines, bool acknowledged)
{
    struct strlist leftovers = {0};
    struct ledger ledger;

    assert_true(publish_recover(&spool, &routes, &error));
    assert_true(replace_recover(&spool, NULL, &error));
    assert_true(file_list(spool.dir, TMP_DIRECTORY, DT_UNKNOWN, &leftovers, &error));
    assert_int_equal(leftovers.count, 0);

    const int arrived = count_lines("a", "new", new_lines);
    assert_true(arrived == new_lines || (arrived == 0 && !acknowledged));
    for (size_t i = 0; i < COUNT_OF(QUEUES); i++) {
        assert_int_equal(count_lines(QUEUES[i], "new", new_lines), arrived);
        assert_true(ledger_read(&spool, QUEUES[i], &ledger, &error));
        assert_true((uint64_t)count_lines(QUEUES[i], "old", OLD_BATCHES) +
                        ledger.lost[LOSS_EXPIRED] >=
                    OLD_BATCHES);
    }
}

static void check_no_repeats(void)
{
    struct queue_totals totals;

    for (size_t i = 0; i < COUNT_OF(QUEUES); i++) {
        assert_true(queue_count(&spool, QUEUES[i], SUBDIR_READY, &(struct clock_steps){0}, &totals,
                                &error));
        assert_int_equal(totals.points,
                         OLD_BATCHES + (unsigned)count_lines(QUEUES[i], "meanwhile", 1));
    }
}

/* While one process is blocked, the stall shows, and others still read, publish and recover. */
static void use_spool_meanwhile(void)
{
    struct spool_stats stats;
    struct batch batch;

    assert_true(*call_since != 0);
    assert_true(stats_read(&stats, directory, &routes, &error));
    stats_free(&stats);
    assert_true(publish_recover(&spool, &routes, &error));
    assert_true(replace_recover(&spool, NULL, &error));
    /* Creating a queue that was moved away would wait for its ledger. */
    if (faccessat(spool.dir, "queues/renamed", F_OK, 0) != 0) {
        assert_true(publish_line("meanwhile", 0, clock_wall(), &batch));
        assert_int_equal(count_lines("a", "meanwhile", 1) + count_lines("b", "meanwhile", 1), 2);
    }
}

static int attempt(bool (*operation)(void), int call, enum fault kind)
{
    int status = 0;
    const pid_t child = fork();

    if (child == 0) {
        calls_left = call;
        fault = kind;
        *call_since = 0;
        fs_track_calls(call_since);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        const bool ok = operation();
        _exit((ok ? ACKNOWLEDGED : 0) | (reached ? FAULT_REACHED : 0));
    }
    assert_int_equal(waitpid(child, &status, WUNTRACED), child);
    if (WIFSTOPPED(status)) {
        use_spool_meanwhile();
        assert_int_equal(kill(child, SIGCONT), 0);
        assert_int_equal(waitpid(child, &status, 0), child);
    }
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void fault_each_call(bool (*operation)(void), int new_lines)
{
    for (enum fault kind = 0; kind < FAULT_COUNT; kind++) {
        int result = FAULT_REACHED;
        int call = 0;
        while ((result & FAULT_REACHED) != 0) {
            make_spool();
            result = attempt(operation, ++call, kind);
            assert_true(kind != FAULT_BLOCK || (result & ACKNOWLEDGED) != 0);
            check_spool(new_lines, (result & ACKNOWLEDGED) != 0);
            if (operation != expire)
                check_history();
            if (operation == join || operation == recompress)
                check_no_repeats();
            remove_spool();
        }
        assert_int_equal(result, ACKNOWLEDGED);
        assert_true(call > 10);
    }
}

TEST(publishing_survives_each_fault)
{
    fault_each_call(publish, 1);
}

TEST(a_stage_arrives_completely_or_not_at_all)
{
    fault_each_call(stage_two, 2);
}

TEST(joining_survives_each_fault)
{
    fault_each_call(join, 0);
    fault_each_call(recompress, 0);
}

TEST(what_expires_is_counted_at_each_fault)
{
    fault_each_call(expire, 0);
}

TEST(quarantine_survives_each_fault)
{
    fault_each_call(refuse_and_requeue, 0);
}

TEST(moving_survives_each_fault)
{
    fault_each_call(move_away_and_back, 0);
}

/* It writes the twelfth pair of files, and so merges them too. */
static bool record(void)
{
    const struct spool_limits limits = {.max_size = (int64_t)GIB,
                                        .archive_age = {30 * DAY, 30 * DAY},
                                        .archive_max_size = (int64_t)GIB};
    _Atomic int64_t heartbeat = 0;
    struct recording recording;
    bool ok = true;

    recording_init(&recording, &limits, &(struct strlist){(char *[]){"*", NULL}, 1}, &heartbeat);
    do {
        ok = recording_step(&recording, &spool, RECORD_WHEN_DUE, &error);
    } while (ok && recording.has_more);
    ok = ok && recording.unreadable.text[0] == '\0';
    recording_free(&recording);
    return ok;
}

static bool is_segment(const struct set_file *file)
{
    return file->segment != NULL;
}

static bool add_count(const struct minute_point *minute, void *count)
{
    *(double *)count += minute->fields[0].count;
    return true;
}

/* Readers drop a repeated line, but the index of seconds and the counts of minutes would show it.
 */
static void check_archive(size_t points)
{
    struct inventory inventory = {0};
    struct selection all = {0};
    struct archive_list list = {0};
    struct history_query query = {directory, {ALL_TIME}};
    uint64_t listed = 0;
    double counted = 0;

    assert_true(inventory_read(&inventory, &query, &all, &error));
    selection_free(&all);
    for (size_t i = 0; i < inventory.names.count; i++)
        listed += inventory_find(&inventory, inventory.names.items[i])->points;
    assert_int_equal(listed, points);
    assert_true(record());
    assert_true(archive_list(&spool, &list, &error));
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i].tier == TIER_SECONDS)
            assert_true(fs_unlink(&spool, archive_path(&list.items[i]).text, &error));
    query.visit_minute = add_count;
    query.accept_file = is_segment;
    query.context = &counted;
    assert_true(history_read(&query, &error));
    assert_int_equal(counted, points);
    archive_list_free(&list);
    inventory_free(&inventory);
}

TEST(recording_and_merging_survive_each_fault)
{
    enum {
        EARLIER_FILES = 11
    };
    struct batch batch;

    routes.inbox = routes.archive = true;
    for (enum fault kind = FAULT_ERROR; kind <= FAULT_CRASH; kind++) {
        int call = 0;
        for (int result = FAULT_REACHED; (result & FAULT_REACHED) != 0; remove_spool()) {
            make_spool();
            for (int i = 0; i <= EARLIER_FILES; i++)
                assert_true(publish_line("new", i, clock_wall(), &batch) &&
                            (i == EARLIER_FILES || record()));
            result = attempt(record, ++call, kind);
            check_archive(OLD_BATCHES + EARLIER_FILES + 1);
        }
        assert_true(call > 100);
    }
    routes.inbox = routes.archive = false;
}

static void assert_order(bool (*operation)(void), const char *calls)
{
    make_spool();
    assert_true(operation());
    assert_contains(buf_text(&trace), calls);
    remove_spool();
}

TEST(nothing_is_removed_before_what_replaces_it_is_synced)
{
    assert_order(publish, "write sync link link syncdir syncdir link unlink ");
    assert_order(
        stage_two,
        "write sync syncdir rename syncdir link link link link syncdir syncdir link link unlink ");
    assert_order(join,
                 "write sync link link syncdir syncdir unlink link unlink unlink unlink unlink ");
    assert_order(expire, "write sync unlink unlink unlink unlink write sync unlink ");
    routes.inbox = routes.archive = true;
    assert_order(record, "write sync write sync syncdir write sync syncdir rename rename unlink "
                         "unlink unlink unlink syncdir syncdir unlink ");
    routes.inbox = routes.archive = false;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(publishing_survives_each_fault),
        cmocka_unit_test(a_stage_arrives_completely_or_not_at_all),
        cmocka_unit_test(joining_survives_each_fault),
        cmocka_unit_test(what_expires_is_counted_at_each_fault),
        cmocka_unit_test(quarantine_survives_each_fault),
        cmocka_unit_test(moving_survives_each_fault),
        cmocka_unit_test(recording_and_merging_survive_each_fault),
        cmocka_unit_test(nothing_is_removed_before_what_replaces_it_is_synced),
    };

    for (size_t i = 0; i < COUNT_OF(QUEUES); i++)
        strlist_add(&routes.queues[STREAM_POINTS], QUEUES[i]);
    call_since =
        mmap(NULL, sizeof *call_since, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    routes.history = true;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
