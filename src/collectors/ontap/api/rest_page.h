/*
 * One page of a REST collection, parsed as it arrives. This file deals with what surrounds the
 * records: errors and the link to the next page. A record_parser turns each record into a row.
 *
 * Rows are delivered before the page is known to be intact, so whoever receives them must keep them
 * apart until the whole query has succeeded.
 */
#pragma once

#include "collectors/ontap/api/json_stream.h"
#include "collectors/ontap/api/request.h"

/* The record being parsed. */
struct rest_record {
    struct api_query *query;
    struct perf_row row; /* its time is that of the page's first bytes */
    void *state;         /* the parser's own, zeroed at the start of each page */
};

struct record_parser {
    /* Takes a token inside a record. Its path and depth are counted from the record. */
    bool (*on_token)(struct rest_record *record, const struct json_token *token,
                     struct error *error);
    /* Ends a record, usually by delivering its row. The row is cleared afterwards. */
    bool (*on_end)(struct rest_record *record, struct error *error);
    size_t state_size;
    void (*release)(void *state); /* optional: frees what the state holds */
};

/* Parses the next piece of a successful reply to a query whose type has a `parser`. */
bool rest_page_feed(struct api_query *query, struct span piece, int64_t mono,
                    struct ontap_fault *fault);

/* The `read` of such a type. It parses any body that was not fed, and notes the next page. */
bool rest_page_read(struct api_query *query, const struct ontap_reply *reply,
                    struct ontap_fault *fault);

/* NULL is allowed. */
void rest_page_free(struct rest_page *page);

/* The item of `names` that equals `name`, or NULL. */
const char *rest_find_name(const struct strlist *names, struct span name);

/* An `on_token` that adds the properties of the query's listing to the row. */
bool rest_collect_property(struct rest_record *record, const struct json_token *token,
                           struct error *error);

/* Delivers the properties of the query's listing, as one row for each record. */
extern const struct record_parser LISTING_PARSER;
