/* Samples, filters and groups the events of any source. It does no I/O and reads no clock. */
#pragma once

#include "probe/result/result.h"

struct engine;

/* Opens the plugins that `query` needs. The query must outlive the engine. NULL on failure. */
struct engine *engine_new(const struct query *query, const struct probe_context *context,
                          struct error *error);

/* Counts an event, unless the engine is full. False if it must be offered again later. */
bool engine_offer(struct engine *engine, const struct event *event);

/* Whether an event meets the query's conditions, or may yet do so. It is not counted. */
bool engine_matches(const struct engine *engine, const struct event *event);

/* How many events have been sampled and met the conditions, in all intervals together. */
uint64_t engine_total(const struct engine *engine);

/* Whether it has had the query's MAX events. */
bool engine_is_full(const struct engine *engine);

/* Adds the rows and the counts to a result that has its query and duration. */
void engine_get_result(struct engine *engine, struct result *result);

/* Ends an interval of this duration, and begins the next. */
void engine_restart(struct engine *engine, int64_t duration);

/* NULL is allowed. */
void engine_free(struct engine *engine);
