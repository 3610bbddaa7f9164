#include "collectors/ontap/api/rest_page.h"

#include <ctype.h>

#include "collectors/ontap/api/rest_common.h"

#define RECORD_PREFIX "records."

/* The depths of tokens in {"records": [{"name": ...}]}. */
enum {
    DEPTH_MEMBER = 1,
    DEPTH_RECORD,
    DEPTH_IN_RECORD,
};

struct rest_page {
    struct json_stream stream;
    const struct record_parser *parser;
    struct rest_record record;

    bool in_records;
    bool has_records; /* or says that there are none */
    bool has_next;
    bool has_error;
    struct buf next_link;
    struct buf error_message;
    struct buf error_code;
};

static void set_text(struct buf *text, const struct json_token *token)
{
    text->length = 0;
    buf_add_span(text, token->text);
}

static void parse_envelope(struct rest_page *page, const struct json_token *token)
{
    const struct span path = token->path;

    if (token->depth == DEPTH_MEMBER && span_is(path, "records")) {
        page->in_records = token->kind == TOKEN_ARRAY;
        page->has_records = page->has_records || page->in_records;
    } else if (span_is(path, "num_records")) {
        page->has_records = page->has_records || span_is(token->text, "0");
    } else if (span_is(path, "_links.next")) {
        page->has_next = token->kind != TOKEN_NULL;
    } else if (span_is(path, "_links.next.href")) {
        set_text(&page->next_link, token);
    } else if (span_is(path, "error")) {
        page->has_error = true;
    } else if (span_is(path, "error.message")) {
        set_text(&page->error_message, token);
    } else if (span_is(path, "error.code")) {
        set_text(&page->error_code, token);
    }
}

/* Kept out of line, so that the many tokens inside records do not pay for its stack frame. */
__attribute__((noinline)) static bool
on_outer_token(struct rest_page *page, const struct json_token *token, struct error *error)
{
    if (token->kind == TOKEN_OBJECT_END && page->in_records) {
        const bool ok = page->parser->on_end(&page->record, error);
        perf_row_clear(&page->record.row);
        return ok;
    }
    if (token->depth == 0)
        return token->kind == TOKEN_OBJECT || token->kind == TOKEN_OBJECT_END ||
               fail(error, "the reply is not a JSON object");
    if (page->in_records && token->depth == DEPTH_RECORD)
        return token->kind == TOKEN_OBJECT || fail(error, "a record is not a JSON object");
    parse_envelope(page, token);
    return true;
}

static bool on_token(struct json_token *token, void *owner, struct error *error)
{
    struct rest_page *page = owner;

    if (!page->in_records || token->depth < DEPTH_IN_RECORD)
        return on_outer_token(page, token, error);
    token->depth -= DEPTH_IN_RECORD;
    token->path = span_after(token->path, strlen(RECORD_PREFIX));
    return page->parser->on_token(&page->record, token, error);
}

bool rest_page_feed(struct api_query *query, struct span piece, int64_t mono,
                    struct ontap_fault *fault)
{
    if (query->page == NULL) {
        struct rest_page *page = xcalloc(1, sizeof *page);
        page->stream = (struct json_stream){on_token, page};
        page->parser = query->type->parser;
        page->record.query = query;
        page->record.row.time = mono;
        page->record.state = xcalloc(1, MAX(page->parser->state_size, 1));
        query->page = page;
    }
    fault->kind = FAULT_BAD_REPLY;
    return json_stream_feed(&query->page->stream, piece, false, &fault->error);
}

/* Only a path is ever taken from a link, so the credentials cannot be led to another host. */
static bool follow_link(struct api_query *query, const char *href, struct ontap_fault *fault)
{
    struct span link = span_of(href);

    if (link.length == 0)
        return fail_as(fault, FAULT_BAD_REPLY, "the link to the next page has no href");
    if (query->url != NULL)
        span_strip_prefix(&link, query->url);
    struct span rest = link;
    bool ok = span_strip_prefix(&rest, "/api/");
    for (size_t i = 0; ok && i < rest.length; i++)
        ok = isgraph((unsigned char)rest.data[i]) != 0;
    if (!ok)
        return fail_as(fault, FAULT_BAD_REPLY,
                       "the link to the next page is not followed, as it is not a path of this "
                       "system's API: %s",
                       href);
    return query_next_page(query, link.data, fault);
}

static bool finish_page(struct api_query *query, int status, struct ontap_fault *fault)
{
    struct rest_page *page = query->page;

    if (!json_stream_feed(&page->stream, span_of(""), true, &fault->error))
        return false;
    if (page->has_error)
        return restapi_fault(fault, status, buf_text(&page->error_code),
                             buf_text(&page->error_message));
    if (!page->has_records)
        return fail_as(fault, FAULT_BAD_REPLY, "the reply has no list of records");
    if (!page->has_next)
        return query_next_page(query, NULL, fault);
    return follow_link(query, buf_text(&page->next_link), fault);
}

/*
 * An older release refuses a whole request for one field that it lacks, and quotes that field. It
 * is noted, so that the request is made again without it. False if the fault is another one.
 */
static bool omit_unknown_field(struct api_query *query, const struct ontap_fault *fault)
{
    const struct strlist *fields = query->listing.properties;
    bool found = false;

    if (fault->kind != FAULT_MISSING || fields == NULL || query->cursor != NULL)
        return false;
    for (size_t i = 0; !found && i < fields->count; i++) {
        char *quoted = xformat("\"%s\" is invalid for field", fields->items[i]);
        found = strstr(fault->error.text, quoted) != NULL &&
                !strlist_has(&query->unknown_fields, fields->items[i]);
        if (found)
            strlist_add(&query->unknown_fields, fields->items[i]);
        free(quoted);
    }
    return found;
}

bool rest_page_read(struct api_query *query, const struct ontap_reply *reply,
                    struct ontap_fault *fault)
{
    if (reply->status / 100 != 2) {
        json_decref(restapi_parse(reply, fault));
        return omit_unknown_field(query, fault);
    }
    const bool ok = rest_page_feed(query, reply->body, reply->mono, fault) &&
                    finish_page(query, reply->status, fault);
    rest_page_free(query->page);
    query->page = NULL;
    return ok;
}

void rest_page_free(struct rest_page *page)
{
    if (page == NULL)
        return;
    if (page->parser->release != NULL)
        page->parser->release(page->record.state);
    free(page->record.state);
    perf_row_free(&page->record.row);
    json_stream_free(&page->stream);
    buf_free(&page->next_link);
    buf_free(&page->error_message);
    buf_free(&page->error_code);
    free(page);
}

const char *rest_find_name(const struct strlist *names, struct span name)
{
    /* This runs for most tokens, and most names differ in their first few bytes. */
    for (size_t i = 0; i < names->count; i++) {
        const char *item = names->items[i];
        size_t same = 0;
        while (same < name.length && item[same] != '\0' && item[same] == name.data[same])
            same++;
        if (same == name.length && item[same] == '\0')
            return item;
    }
    return NULL;
}

bool rest_collect_property(struct rest_record *record, const struct json_token *token,
                           struct error *error)
{
    (void)error;
    if (token->text.length == 0)
        return true;
    const char *name = rest_find_name(record->query->listing.properties, token->path);
    if (name != NULL)
        perf_row_add_sole_property(&record->row, name, token->text);
    return true;
}

static bool deliver_record(struct rest_record *record, struct error *error)
{
    return query_deliver(record->query, &record->row, error);
}

const struct record_parser LISTING_PARSER = {rest_collect_property, deliver_record};
