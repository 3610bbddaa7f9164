/* What counter tables and KeyPerf share: the REST API's errors, listings and paging. */
#pragma once

#include "collectors/ontap/api/json_tree.h"
#include "collectors/ontap/api/request.h"

/* Reads one record of a listing that came at monotonic time `mono`. */
typedef bool record_reader(struct api_query *query, const json_t *record, int64_t mono,
                           struct ontap_fault *fault);

/* Reads the object in a successful reply. The caller frees `tree` if this succeeds. */
bool restapi_parse(const struct ontap_reply *reply, struct json_tree *tree,
                   struct ontap_fault *fault);

/* What a dotted path such as "svm.name" leads to, or NULL. A list of one stands for its item. */
const json_t *restapi_at(const json_t *json, const char *path);

/* The string at a path, or NULL. */
const char *restapi_text(const json_t *json, const char *path);

/* Reads a counter's value. False if it is anything but a whole number of up to 64 bits. */
bool restapi_number(const json_t *json, uint64_t *number);

/* Adds what each of `paths` leads to as a property. */
void restapi_add_properties(struct perf_row *row, const json_t *record,
                            const struct strlist *paths);

/* Writes the request for the next page. False if this is the first, which has no link. */
bool restapi_request_next(const struct api_query *query, struct ontap_request *request);

/* Appends `count` items to a query, encoded, with `separator` between them. */
void restapi_add_list(struct buf *path, char *const *items, size_t count, const char *separator);

/* Appends the parameters that bound a page. */
void restapi_add_paging(const struct api_query *query, struct buf *path);

/* Reads a page of a listing, and notes its link to the next. */
bool restapi_read_page(struct api_query *query, const struct ontap_reply *reply,
                       record_reader *read_record, struct ontap_fault *fault);

/* The query types that both interfaces have. */
bool restapi_request_identity(struct api_query *query, struct ontap_request *request);
bool restapi_read_identity(struct api_query *query, const struct ontap_reply *reply,
                           struct ontap_fault *fault);
bool restapi_request_lookup(struct api_query *query, struct ontap_request *request);
bool restapi_read_lookup(struct api_query *query, const struct ontap_reply *reply,
                         struct ontap_fault *fault);
