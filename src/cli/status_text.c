#include "cli/status_text.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "spool/ledger.h"

/* The document's strings are printable already. */
static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text != NULL ? text : "";
}

static long long number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void print_notes(const json_t *owner)
{
    const json_t *note = NULL;
    size_t i = 0;

    json_array_foreach(json_object_get(owner, "notes"), i, note) {
        if (json_is_true(json_object_get(note, "trouble")))
            printf("  ! %s, since %s: %s\n", text_at(note, "topic"), text_at(note, "since"),
                   text_at(note, "text"));
        else
            printf("    %s: %s\n", text_at(note, "topic"), text_at(note, "text"));
    }
}

static void print_children(const json_t *children)
{
    const json_t *child = NULL;
    size_t i = 0;
    int width = 0;

    json_array_foreach(children, i, child)
        width = MAX(width, (int)strlen(text_at(child, "name")));
    printf("\n%-*s  %-10s %8s %8s %12s %6s %9s\n", width, "CHILD", "STATE", "PID", "RESTARTS",
           "POINTS", "LATE", "UNSPOOLED");
    json_array_foreach(children, i, child) {
        printf("%-*s  %-10s %8lld %8lld %12lld %6lld %9lld\n", width, text_at(child, "name"),
               text_at(child, "state"), number_at(child, "pid"), number_at(child, "restarts"),
               number_at(child, "points"), number_at(child, "late_samples"),
               number_at(child, "unspooled"));
        print_notes(child);
    }
}

static void print_shelf(const char *label, const json_t *shelf)
{
    printf("  %-8s %lld points in %lld files, %s", label, number_at(shelf, "points"),
           number_at(shelf, "files"), text_rough_size((uint64_t)number_at(shelf, "bytes")).text);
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
        printf("; last at %s: %s\n", text_at(endpoint, "lost_at"), text_at(endpoint, "last_loss"));
    else
        puts(" nothing");
}

static void print_state(const json_t *endpoint)
{
    printf("  state    %s", text_at(endpoint, "state"));
    if (text_at(endpoint, "url")[0] == '\0')
        printf(": no endpoint takes from this queue, so it expires; see \"statspool spool move\"");
    else if (text_at(endpoint, "since")[0] != '\0')
        printf(" since %s: %s", text_at(endpoint, "since"), text_at(endpoint, "error"));
    putchar('\n');
}

static void print_endpoint(const json_t *endpoint)
{
    const json_t *backlog = json_object_get(endpoint, "backlog");
    const json_t *aside = json_object_get(endpoint, "aside");

    printf("\nendpoint %s  %s\n", text_at(endpoint, "name"), text_at(endpoint, "url"));
    print_state(endpoint);
    if (number_at(backlog, "files") > 0) {
        print_shelf("backlog", backlog);
        printf(", %s behind\n",
               text_rough_duration(number_at(endpoint, "behind_seconds") * SECOND).text);
    } else {
        puts("  backlog  none");
    }
    printf("  sent     %lld points%s%s\n", number_at(endpoint, "sent"),
           text_at(endpoint, "sent_at")[0] != '\0' ? ", last at " : "",
           text_at(endpoint, "sent_at"));
    print_losses(endpoint);
    if (number_at(aside, "files") > 0) {
        print_shelf("aside", aside);
        puts("; see \"statspool spool ls\"");
    }
}

void status_print(const json_t *status)
{
    const json_t *endpoints = json_object_get(status, "endpoints");
    const json_t *endpoint = NULL;
    size_t i = 0;

    if (json_is_true(json_object_get(status, "running"))) {
        printf("statspool %s, pid %lld, running since %s\n", text_at(status, "version"),
               number_at(status, "pid"), text_at(status, "since"));
        print_notes(status);
        print_children(json_object_get(status, "children"));
    } else {
        printf("no agent is running on %s\n", text_at(status, "spool"));
    }
    json_array_foreach(endpoints, i, endpoint)
        print_endpoint(endpoint);
    if (json_array_size(endpoints) == 0)
        puts("\nno endpoint is configured");
}
