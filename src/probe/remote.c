#include "probe/remote.h"

#include "base/codec/json_build.h"
#include "base/io/loop.h"
#include "base/process/subprocess.h"
#include "probe/result/merge.h"

#define LINE_LIMIT (64 * MIB)

/* How late a line may be. The first waits for the connection too, which has 10 s. */
#define RESULT_TIMEOUT (15 * SECOND)

/* An interval's result that is this late is left out of the sum. */
#define STALE_AFTER (2 * SECOND)

#define RETRY_DELAY (10 * SECOND)

/* Some login shells interpret these even in single quotes: fish on "\", and csh on "!". */
#define SPECIAL_IN_QUOTES "'\\!"

struct host {
    struct remote *remote;
    const char *name;
    struct subprocess *ssh; /* NULL once it has ended or failed */
    uv_timer_t *timer;
    size_t scanned; /* bytes of its output that are known to hold no line end */
    struct result latest;
    int64_t received_at; /* monotonic time of `latest`; 0 if there is none */
    bool finished;
    char *failure; /* or NULL */
};

struct remote {
    struct remote_options options;
    struct query query;
    char *command_line;
    size_t count;
    struct host items[];
};

bool remote_check_names(const struct strlist *names, struct error *error)
{
    static const char ALLOWED[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789.-_@:/[]%+";

    if (names->count > HOST_LIMIT)
        return fail(error, "at most %d hosts can be asked at once", HOST_LIMIT);
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        if (name[0] == '\0' || name[0] == '-' || name[strspn(name, ALLOWED)] != '\0')
            return fail(error,
                        "\"%.100s\" is not a host name; use one --host [USER@]NAME for each host",
                        name);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (span_is_nocase(span_of(name), names->items[earlier]))
                return fail(error, "the host %s is named twice, and would count twice", name);
    }
    return true;
}

/* ssh hands the remote shell one string, in which the query must stay a single word. */
static char *make_command_line(const struct query *query, const struct remote_options *options)
{
    struct query wide;
    struct buf text = {0};
    struct buf line = {0};

    merge_widen(&wide, query);
    query_print(&wide, &text);
    buf_format(&line, "%s probe feed --interval %s%s%s '", options->command,
               text_duration(options->interval).text,
               options->period == PROBE_SO_FAR ? " --totals" : "",
               options->tune_history ? " --tune-history" : "");
    for (const char *at = buf_text(&text); *at != '\0'; at++) {
        if (strchr(SPECIAL_IN_QUOTES, *at) != NULL)
            buf_format(&line, "'\\%c'", *at);
        else
            buf_add_char(&line, *at);
    }
    buf_add_char(&line, '\'');
    buf_free(&text);
    query_free(&wide);
    return buf_release(&line);
}

static void connect_host(struct host *host);

static void on_retry(uv_timer_t *timer)
{
    connect_host(timer->data);
}

/* `failure` is NULL if its probe has ended as it should. */
static void disconnect(struct host *host, const char *failure)
{
    const struct remote *remote = host->remote;

    subprocess_cancel(host->ssh);
    host->ssh = NULL;
    host->finished = failure == NULL;
    free(host->failure);
    host->failure = failure != NULL ? xstrdup(failure) : NULL;
    if (failure != NULL && remote->options.period == PROBE_INTERVAL) {
        host->received_at = 0;
        loop_after(host->timer, RETRY_DELAY, on_retry);
    } else {
        loop_check(uv_timer_stop(host->timer));
    }
    for (size_t i = 0; i < remote->count; i++)
        if (remote->items[i].ssh != NULL)
            return;
    if (remote->options.on_end != NULL)
        remote->options.on_end(remote->options.owner);
}

static void on_timeout(uv_timer_t *timer)
{
    disconnect(timer->data, "timed out: the host has gone silent");
}

static void expect_line(struct host *host)
{
    loop_after(host->timer, host->remote->options.interval + RESULT_TIMEOUT, on_timeout);
}

static bool store_result(struct host *host, const json_t *json, struct error *error)
{
    struct result result;

    if (!result_from_json(&result, json, error) ||
        !(merge_accepts(&host->remote->query, &result) || fail(error, "it is for another query"))) {
        result_free(&result);
        return fail_within(error, "its answer cannot be used");
    }
    result_free(&host->latest);
    host->latest = result;
    host->received_at = clock_mono();
    free(host->failure);
    host->failure = NULL;
    return true;
}

static void handle_line(struct host *host, struct span line)
{
    json_t *json = json_loadb(line.data, line.length, 0, NULL);
    const json_t *result = json_object_get(json, "result");
    struct error error;

    /* Any other line is a greeting from a login script. */
    if (result != NULL) {
        if (!store_result(host, result, &error))
            disconnect(host, error.text);
        else if (json_is_true(json_object_get(json, "final")))
            disconnect(host, NULL);
        else
            expect_line(host);
    }
    json_decref(json);
}

static void on_output(struct buf *output, void *owner)
{
    struct host *host = owner;

    while (host->ssh != NULL) {
        const struct span unscanned = span_after(buf_span(output), host->scanned);
        const char *end = memchr(unscanned.data, '\n', unscanned.length);
        if (end == NULL) {
            host->scanned = output->length;
            return;
        }
        const struct span line = span_between(output->data, end);
        handle_line(host, line);
        buf_drop(output, line.length + 1);
        host->scanned = 0;
    }
}

static void on_ssh_done(const struct subprocess_result *result, void *owner)
{
    struct host *host = owner;
    struct error error;

    if (result->ok)
        error_set(&error, 0, "ssh ended without a final result");
    else
        subprocess_describe(result, &error);
    host->ssh = NULL;
    disconnect(host, error.text);
}

static void connect_host(struct host *host)
{
    char *const argv[] = {"ssh",
                          "-T",
                          "-o",
                          "BatchMode=yes",
                          "-o",
                          "ConnectTimeout=10",
                          (char *)host->name,
                          host->remote->command_line,
                          NULL};

    host->scanned = 0;
    host->ssh = subprocess_start(&(struct subprocess_options){.argv = argv,
                                                              .output_limit = LINE_LIMIT,
                                                              .on_output = on_output,
                                                              .on_done = on_ssh_done,
                                                              .owner = host});
    expect_line(host);
}

struct remote *remote_start(const struct query *query, const struct remote_options *options)
{
    const size_t count = options->names->count;
    struct remote *remote = xcalloc(1, sizeof *remote + count * sizeof *remote->items);

    remote->options = *options;
    remote->count = count;
    remote->command_line = make_command_line(query, options);
    query_copy(&remote->query, query);
    for (size_t i = 0; i < count; i++) {
        struct host *host = &remote->items[i];
        *host = (struct host){remote, options->names->items[i], .timer = loop_timer(host)};
        connect_host(host);
    }
    return remote;
}

static bool has_result(const struct host *host)
{
    const struct remote_options *options = &host->remote->options;

    return host->received_at != 0 &&
           (options->period == PROBE_SO_FAR || host->finished ||
            clock_mono() - host->received_at < options->interval + STALE_AFTER);
}

/* Why a host is missing from the sum, wholly or in part, or NULL. */
static const char *error_of(const struct host *host)
{
    if (host->failure != NULL || has_result(host))
        return host->failure;
    return host->received_at != 0 ? "its latest result is overdue" : "no result has arrived yet";
}

static void add_notes(const struct remote *remote, struct strlist *notes)
{
    const struct host *const end = remote->items + remote->count;

    for (const struct host *host = remote->items; host < end; host++)
        if (error_of(host) != NULL)
            strlist_format(notes, "%s %s: %s", host->name,
                           has_result(host) ? "stopped answering, and counts in part"
                                            : "does not answer",
                           error_of(host));
    for (const struct host *host = remote->items; host < end; host++)
        for (size_t i = 0; has_result(host) && i < host->latest.notes.count; i++)
            strlist_format(notes, "%s: %s", host->name, host->latest.notes.items[i]);
}

size_t remote_get_result(const struct remote *remote, struct result *result)
{
    const struct result *parts[HOST_LIMIT];
    size_t count = 0;
    size_t complete = 0;

    for (const struct host *host = remote->items; host < remote->items + remote->count; host++) {
        if (has_result(host))
            parts[count++] = &host->latest;
        complete += error_of(host) == NULL ? 1 : 0;
    }
    merge_results(result, &remote->query, parts, count);
    result->coverage.share *= (double)complete / (double)remote->count;
    add_notes(remote, &result->notes);
    for (const struct host *host = remote->items; host < remote->items + remote->count; host++)
        if (has_result(host))
            stuck_list_add_all(&result->stuck, &host->latest.stuck, host->name);
    return count;
}

bool remote_finished(const struct remote *remote)
{
    for (size_t i = 0; i < remote->count; i++)
        if (!remote->items[i].finished)
            return false;
    return true;
}

json_t *remote_to_json(const struct remote *remote)
{
    json_t *list = check_alloc(json_array());

    for (const struct host *host = remote->items; host < remote->items + remote->count; host++) {
        const char *reason = error_of(host);
        json_append_new(list, json_pack("{s:s, s:b, s:o?}", "host", host->name, "answered",
                                        reason == NULL, "error",
                                        reason != NULL ? json_printable(reason) : NULL));
    }
    return list;
}

void remote_free(struct remote *remote)
{
    if (remote == NULL)
        return;
    for (struct host *host = remote->items; host < remote->items + remote->count; host++) {
        subprocess_cancel(host->ssh);
        loop_close(host->timer);
        result_free(&host->latest);
        free(host->failure);
    }
    query_free(&remote->query);
    free(remote->command_line);
    free(remote);
}
