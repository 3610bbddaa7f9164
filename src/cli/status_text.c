/* The status document's strings are printable already, so they are printed as they are. */
#include "cli/status_text.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/codec/json_read.h"
#include "base/containers/grid.h"
#include "base/text.h"
#include "spool/queue/ledger.h"

static long long number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void print_notes(const json_t *owner)
{
    const json_t *note = NULL;
    size_t i = 0;

    json_array_foreach(json_object_get(owner, "notes"), i, note) {
        const bool is_alert = json_is_true(json_object_get(note, "trouble"));
        printf("  %c %s", is_alert ? '!' : ' ', json_get_text(note, "topic"));
        if (is_alert && json_get_string(note, "since") != NULL)
            printf(", since %s", json_get_string(note, "since"));
        printf(": %s\n", json_get_text(note, "text"));
    }
}

static void print_children(const json_t *children)
{
    static const char *const COUNTS[] = {"pid", "restarts", "points", "late_samples", "unspooled"};
    struct grid grid = grid_with_headings("CHILD STATE PID RESTARTS POINTS LATE UNSPOOLED", 2);
    struct buf table = {0};
    const json_t *child = NULL;
    size_t i = 0;

    json_array_foreach(children, i, child) {
        grid_add(&grid, json_get_text(child, "name"));
        grid_add(&grid, json_get_text(child, "state"));
        for (size_t count = 0; count < COUNT_OF(COUNTS); count++)
            grid_add_number(&grid, number_at(child, COUNTS[count]));
    }
    grid_render(&grid, SIZE_MAX, &table);

    struct span rows = buf_span(&table);
    struct span row;
    span_next(&rows, '\n', &row);
    printf("\n%.*s\n", SPAN_ARGS(row));
    json_array_foreach(children, i, child) {
        span_next(&rows, '\n', &row);
        printf("%.*s\n", SPAN_ARGS(row));
        if (number_at(child, "filtered") > 0)
            printf("    filtered: %lld points\n", number_at(child, "filtered"));
        print_notes(child);
    }
    buf_free(&table);
}

static void print_totals(const char *label, const json_t *subdir)
{
    const long long points = number_at(subdir, "points");
    const long long files = number_at(subdir, "files");

    printf("  %-8s %lld point%s in %lld file%s, %s", label, points, points == 1 ? "" : "s", files,
           files == 1 ? "" : "s", text_approx_size((uint64_t)number_at(subdir, "bytes")).text);
}

static void print_losses(const json_t *endpoint)
{
    const json_t *losses = json_object_get(endpoint, "lost");
    bool any = false;

    printf("  lost    ");
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++) {
        const long long points = number_at(losses, LOSS_NAMES[loss]);
        if (points > 0)
            printf("%s %lld %s", any ? "," : "", points, LOSS_NAMES[loss]);
        any = any || points > 0;
    }
    if (any)
        printf("; last at %s: %s\n", json_get_text(endpoint, "lost_at"),
               json_get_text(endpoint, "last_loss"));
    else
        puts(" nothing");
}

static void print_state(const json_t *endpoint)
{
    printf("  state    %s", json_get_text(endpoint, "state"));
    if (json_get_text(endpoint, "url")[0] == '\0')
        printf(": no endpoint is configured for this queue, so its data will expire; see "
               "\"statspool spool move\"");
    else if (json_get_text(endpoint, "since")[0] != '\0')
        printf(" since %s: %s", json_get_text(endpoint, "since"), json_get_text(endpoint, "error"));
    else if (json_get_text(endpoint, "error")[0] != '\0')
        printf(": %s", json_get_text(endpoint, "error"));
    if (json_is_false(json_object_get(endpoint, "sending")) &&
        json_get_text(endpoint, "since")[0] != '\0')
        printf("; nothing is sending now");
    putchar('\n');
}

static void print_rates(const json_t *endpoint)
{
    const json_t *sending = json_object_get(endpoint, "sending_rate");
    const char *caught_up = json_get_string(endpoint, "caught_up_at");

    if (json_get_string(endpoint, "retry_at") != NULL)
        printf("  retry    at %s, or now with \"statspool flush\"\n",
               json_get_string(endpoint, "retry_at"));
    if (!json_is_number(sending))
        return;
    printf("  rate     %.1f points/s sent, %.1f coming in; ", json_number_value(sending),
           json_number_value(json_object_get(endpoint, "incoming_rate")));
    if (caught_up != NULL)
        printf("caught up at %s\n", caught_up);
    else
        puts("falling behind");
}

static void print_endpoint(const json_t *endpoint)
{
    const json_t *backlog = json_object_get(endpoint, "backlog");
    const json_t *quarantine = json_object_get(endpoint, "aside");

    printf("\nendpoint %s  %s\n", json_get_text(endpoint, "name"), json_get_text(endpoint, "url"));
    print_state(endpoint);
    if (number_at(backlog, "files") > 0) {
        print_totals("backlog", backlog);
        printf(", %s behind\n",
               text_approx_duration(number_at(endpoint, "behind_seconds") * SECOND).text);
    } else {
        puts("  backlog  none");
    }
    print_rates(endpoint);
    printf("  sent     %lld points%s%s\n", number_at(endpoint, "sent"),
           json_get_text(endpoint, "sent_at")[0] != '\0' ? ", last at " : "",
           json_get_text(endpoint, "sent_at"));
    if (number_at(endpoint, "unconfirmed") > 0)
        printf("  unconfirmed %lld points, which the server may have had already\n",
               number_at(endpoint, "unconfirmed"));
    if (number_at(endpoint, "filtered") > 0)
        printf("  filtered %lld points\n", number_at(endpoint, "filtered"));
    print_losses(endpoint);
    if (number_at(endpoint, "skipped_fields") > 0)
        printf("  skipped  %lld string fields, which remote write cannot carry\n",
               number_at(endpoint, "skipped_fields"));
    if (number_at(quarantine, "files") > 0) {
        print_totals("quarantined", quarantine);
        puts("; see \"statspool spool ls --aside\"");
    }
}

static void print_archive(const json_t *archive)
{
    const char *seconds = json_get_string(archive, "seconds_since");
    const char *minutes = json_get_string(archive, "minutes_since");

    if (seconds == NULL && minutes == NULL)
        return;
    printf("\narchive  %s", text_approx_size((uint64_t)number_at(archive, "bytes")).text);
    if (seconds != NULL)
        printf(", seconds since %s", seconds);
    if (minutes != NULL)
        printf(", minutes since %s", minutes);
    putchar('\n');
}

void status_print(const json_t *status)
{
    const json_t *endpoints = json_object_get(status, "endpoints");
    const json_t *endpoint = NULL;
    size_t i = 0;

    if (json_is_true(json_object_get(status, "running"))) {
        printf("statspool %s, pid %lld, running since %s\n", json_get_text(status, "version"),
               number_at(status, "pid"), json_get_text(status, "since"));
        print_notes(status);
        print_children(json_object_get(status, "children"));
    } else {
        printf("no agent is running on %s\n", json_get_text(status, "spool"));
        print_notes(status);
    }
    if (json_get_string(status, "settings_error") != NULL)
        printf("\nthe settings have an error: %s\n", json_get_text(status, "settings_error"));
    if (json_get_string(status, "spool_error") != NULL)
        printf("\nthe spool is %s: %s\n", json_get_text(status, "spool_state"),
               json_get_text(status, "spool_error"));
    print_archive(json_object_get(status, "archive"));
    json_array_foreach(endpoints, i, endpoint)
        print_endpoint(endpoint);
    if (json_array_size(endpoints) == 0 && json_get_string(status, "spool_error") == NULL)
        puts("\nno endpoint is configured");
}
