/* What counter tables and KeyPerf share: the REST API's errors, small replies and requests. */
#pragma once

#include <jansson.h>

#include "collectors/ontap/api/request.h"

/* Sets the fault for one of ONTAP's error objects, and is false. */
bool restapi_fault(struct ontap_fault *fault, int status, const char *code, const char *message);

/* The object in a small, successful reply, as a new reference. Otherwise NULL, with the fault. */
json_t *restapi_parse(const struct ontap_reply *reply, struct ontap_fault *fault);

/* Writes the request for the next page. False if this is the first, which has no link. */
bool restapi_request_next(const struct api_query *query, struct ontap_request *request);

/* Appends `count` items to a URL's query, encoded, with `separator` between them. */
void restapi_add_list(struct buf *path, char *const *items, size_t count, const char *separator);

/* Appends the parameters that bound a page. */
void restapi_add_paging(const struct api_query *query, struct buf *path);

/* Writes a request for the query's listing, and for one more field unless `extra` is NULL. */
void restapi_request_fields(const struct api_query *query, const char *extra,
                            struct ontap_request *request);

/* The query types that both interfaces have. */
bool restapi_request_identity(struct api_query *query, struct ontap_request *request);
bool restapi_read_identity(struct api_query *query, const struct ontap_reply *reply,
                           struct ontap_fault *fault);
bool restapi_request_listing(struct api_query *query, struct ontap_request *request);
