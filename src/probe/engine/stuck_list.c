#include "probe/engine/stuck_list.h"

#include <inttypes.h>

#include "base/text.h"

static bool same_text(const char *left, const char *right)
{
    return left == NULL || right == NULL ? left == right : strcmp(left, right) == 0;
}

static bool belongs_to(const struct stuck_request *request, const struct stuck_request *entry)
{
    return request->pid == entry->pid && same_text(request->device, entry->device) &&
           same_text(request->owner, entry->owner) && same_text(request->op, entry->op) &&
           same_text(request->address, entry->address) && same_text(request->state, entry->state) &&
           same_text(request->host, entry->host);
}

static char *copy_text(const char *text)
{
    return text != NULL ? xstrdup(text) : NULL;
}

static void free_entry(const struct stuck_request *entry)
{
    free((char *)entry->host);
    free((char *)entry->device);
    free((char *)entry->owner);
    free((char *)entry->op);
    free((char *)entry->address);
    free((char *)entry->state);
}

void stuck_list_add(struct stuck_list *list, const struct stuck_request *request)
{
    size_t at = 0;

    while (at < list->count && !belongs_to(request, &list->items[at]))
        at++;
    if (at == list->count) {
        list->items = xgrow(list->items, list->count, &list->capacity, sizeof *list->items);
        list->items[list->count++] = (struct stuck_request){
            .host = copy_text(request->host),
            .device = copy_text(request->device),
            .owner = copy_text(request->owner),
            .op = copy_text(request->op),
            .address = copy_text(request->address),
            .state = copy_text(request->state),
            .pid = request->pid,
        };
    }

    struct stuck_request entry = list->items[at];
    entry.count += request->count;
    if (request->age > entry.age) {
        entry.age = request->age;
        entry.age_is_minimum = request->age_is_minimum;
    }
    for (; at > 0 && list->items[at - 1].age < entry.age; at--)
        list->items[at] = list->items[at - 1];
    list->items[at] = entry;

    if (list->count > STUCK_LIST_LIMIT) {
        const struct stuck_request *youngest = &list->items[--list->count];
        list->unlisted += youngest->count;
        free_entry(youngest);
    }
}

void stuck_list_add_all(struct stuck_list *list, const struct stuck_list *other, const char *host)
{
    for (size_t i = 0; i < other->count; i++) {
        struct stuck_request request = other->items[i];
        if (host != NULL)
            request.host = host;
        stuck_list_add(list, &request);
    }
    list->unlisted += other->unlisted;
}

static void describe(const struct stuck_request *entry, struct buf *line)
{
    buf_format(line, "in flight for %s", entry->age_is_minimum ? "at least " : "");
    if (entry->age < MINUTE)
        buf_format(line, "%.1f s", (double)entry->age / SECOND);
    else
        buf_add_text(line, text_approx_duration(entry->age).text);
    buf_format(line, " on %s", entry->device);
    if (entry->host != NULL)
        buf_format(line, " at %s", entry->host);
    buf_format(line, ": %" PRIu64, entry->count);
    if (entry->op != NULL)
        buf_format(line, " %s", entry->op);
    buf_format(line, " request%s from %s", entry->count == 1 ? "" : "s",
               entry->owner != NULL ? entry->owner : "an unknown owner");
    if (entry->pid != 0)
        buf_format(line, " (pid %" PRId64 ")", entry->pid);
    if (entry->address != NULL)
        buf_format(line, ", sent by %s", entry->address);
    if (entry->state != NULL)
        buf_format(line, ", %s", entry->state);
}

void stuck_list_describe(const struct stuck_list *list, struct strlist *lines)
{
    struct buf line = {0};

    for (size_t i = 0; i < list->count; i++) {
        describe(&list->items[i], &line);
        strlist_add_span(lines, buf_span(&line));
        line.length = 0;
    }
    if (list->unlisted > 0) {
        buf_format(&line, "in flight for over %s: %" PRIu64 " more",
                   text_duration(STUCK_AFTER).text, list->unlisted);
        strlist_add_span(lines, buf_span(&line));
    }
    buf_free(&line);
}

void stuck_list_free(struct stuck_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free_entry(&list->items[i]);
    free(list->items);
    *list = (struct stuck_list){0};
}
