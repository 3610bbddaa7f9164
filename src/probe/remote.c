#include "probe/remote.h"

#include "base/json_build.h"
#include "base/loop.h"
#include "base/subprocess.h"
#include "probe/result/merge.h"

#define LINE_LIMIT (64 * MIB)

/* How late a line may be. The first waits for the connection too, which has 10 s. */
#define SILENCE_LIMIT (15 * SECOND)

/* An interval's result that is this late no longer stands for the present. */
#define STALE_AFTER (2 * SECOND)

#define RETRY_PAUSE (10 * SECOND)

/* What some login shell acts on even between single quotes: fish on "\", and csh on "!". */
#define LIVE_IN_QUOTES "'\\!"

struct host {
    struct remote *hosts;
    const char *name;
    struct subprocess *ssh; /* NULL once it has ended or failed */
    uv_timer_t *timer;
    size_t scanned; /* bytes of its output that are known to hold no line end */
    struct result latest;
    int64_t heard; /* monotonic time of `latest`; 0 if there is none */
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
            return fail(error, "\"%.100s\" is no host; give each its own --host [USER@]NAME", name);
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
    buf_format(&line, "%s probe feed --interval %s%s '", options->command,
               text_duration(options->interval).text,
               options->take == PROBE_SO_FAR ? " --totals" : "");
    for (const char *at = buf_text(&text); *at != '\0'; at++) {
        if (strchr(LIVE_IN_QUOTES, *at) != NULL)
            buf_format(&line, "'\\%c'", *at);
        else
            buf_add_char(&line, *at);
    }
    buf_add_char(&line, '\'');
    buf_free(&text);
    query_free(&wide);
    return buf_release(&line);
}

static void call(struct host *host);

static void on_retry(uv_timer_t *timer)
{
    call(timer->data);
}

/* `failure` is NULL if its probe has ended as it should. */
static void hang_up(struct host *host, const char *failure)
{
    const struct remote *hosts = host->hosts;

    subprocess_cancel(host->ssh);
    host->ssh = NULL;
    host->finished = failure == NULL;
    free(host->failure);
    host->failure = failure != NULL ? xstrdup(failure) : NULL;
    if (failure != NULL && hosts->options.take == PROBE_INTERVAL) {
        host->heard = 0;
        loop_after(host->timer, RETRY_PAUSE, on_retry);
    } else {
        loop_check(uv_timer_stop(host->timer));
    }
    for (size_t i = 0; i < hosts->count; i++)
        if (hosts->items[i].ssh != NULL)
            return;
    if (hosts->options.on_end != NULL)
        hosts->options.on_end(hosts->options.owner);
}

static void on_silence(uv_timer_t *timer)
{
    hang_up(timer->data, "it is silent");
}

static void expect_line(struct host *host)
{
    loop_after(host->timer, host->hosts->options.interval + SILENCE_LIMIT, on_silence);
}

static bool take_result(struct host *host, const json_t *json, struct error *error)
{
    struct result result;

    if (!result_from_json(&result, json, error) ||
        !(merge_accepts(&host->hosts->query, &result) || fail(error, "it is for another query"))) {
        result_free(&result);
        return fail_within(error, "its answer cannot be used");
    }
    result_free(&host->latest);
    host->latest = result;
    host->heard = clock_mono();
    free(host->failure);
    host->failure = NULL;
    return true;
}

static void take_line(struct host *host, struct span line)
{
    json_t *json = json_loadb(line.data, line.length, 0, NULL);
    const json_t *result = json_object_get(json, "result");
    struct error error;

    /* Any other line is a greeting from a login script. */
    if (result != NULL) {
        if (!take_result(host, result, &error))
            hang_up(host, error.text);
        else if (json_is_true(json_object_get(json, "final")))
            hang_up(host, NULL);
        else
            expect_line(host);
    }
    json_decref(json);
}

static void on_output(struct buf *output, void *owner)
{
    struct host *host = owner;

    while (host->ssh != NULL) {
        const struct span fresh = span_after(buf_span(output), host->scanned);
        const char *end = memchr(fresh.data, '\n', fresh.length);
        if (end == NULL) {
            host->scanned = output->length;
            return;
        }
        const struct span line = span_between(output->data, end);
        take_line(host, line);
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
    hang_up(host, error.text);
}

static void call(struct host *host)
{
    char *const argv[] = {"ssh",
                          "-T",
                          "-o",
                          "BatchMode=yes",
                          "-o",
                          "ConnectTimeout=10",
                          (char *)host->name,
                          host->hosts->command_line,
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
    struct remote *hosts = xcalloc(1, sizeof *hosts + count * sizeof *hosts->items);

    hosts->options = *options;
    hosts->count = count;
    hosts->command_line = make_command_line(query, options);
    query_copy(&hosts->query, query);
    for (size_t i = 0; i < count; i++) {
        struct host *host = &hosts->items[i];
        *host = (struct host){hosts, options->names->items[i], .timer = loop_timer(host)};
        call(host);
    }
    return hosts;
}

static bool has_result(const struct host *host)
{
    const struct remote_options *options = &host->hosts->options;

    return host->heard != 0 && (options->take == PROBE_SO_FAR || host->finished ||
                                clock_mono() - host->heard < options->interval + STALE_AFTER);
}

/* Why a host is missing from the sum, wholly or in part, or NULL. */
static const char *trouble_of(const struct host *host)
{
    if (host->failure != NULL || has_result(host))
        return host->failure;
    return host->heard != 0 ? "it is late" : "nothing has come yet";
}

static void add_note(struct strlist *notes, const char *host, const char *verb, const char *text)
{
    char *note = xformat("%s%s: %s", host, verb, text);

    strlist_add(notes, note);
    free(note);
}

static void add_notes(const struct remote *hosts, struct strlist *notes)
{
    const struct host *const end = hosts->items + hosts->count;

    for (const struct host *host = hosts->items; host < end; host++)
        if (trouble_of(host) != NULL)
            add_note(notes, host->name,
                     has_result(host) ? " stopped answering, and counts in part"
                                      : " does not answer",
                     trouble_of(host));
    for (const struct host *host = hosts->items; host < end; host++)
        for (size_t i = 0; has_result(host) && i < host->latest.notes.count; i++)
            add_note(notes, host->name, "", host->latest.notes.items[i]);
}

size_t remote_take(const struct remote *hosts, struct result *result)
{
    const struct result *parts[HOST_LIMIT];
    size_t count = 0;
    size_t whole = 0;

    for (const struct host *host = hosts->items; host < hosts->items + hosts->count; host++) {
        if (has_result(host))
            parts[count++] = &host->latest;
        whole += trouble_of(host) == NULL ? 1 : 0;
    }
    merge_results(result, &hosts->query, parts, count);
    result->coverage.share *= (double)whole / (double)hosts->count;
    add_notes(hosts, &result->notes);
    return count;
}

bool remote_finished(const struct remote *hosts)
{
    for (size_t i = 0; i < hosts->count; i++)
        if (!hosts->items[i].finished)
            return false;
    return true;
}

json_t *remote_to_json(const struct remote *hosts)
{
    json_t *list = check_alloc(json_array());

    for (const struct host *host = hosts->items; host < hosts->items + hosts->count; host++) {
        const char *trouble = trouble_of(host);
        json_append_new(list, json_pack("{s:s, s:b, s:o?}", "host", host->name, "answered",
                                        trouble == NULL, "error",
                                        trouble != NULL ? json_printable(trouble) : NULL));
    }
    return list;
}

void remote_free(struct remote *hosts)
{
    if (hosts == NULL)
        return;
    for (struct host *host = hosts->items; host < hosts->items + hosts->count; host++) {
        subprocess_cancel(host->ssh);
        loop_close(host->timer);
        result_free(&host->latest);
        free(host->failure);
    }
    query_free(&hosts->query);
    free(hosts->command_line);
    free(hosts);
}
