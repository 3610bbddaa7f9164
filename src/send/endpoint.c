#include "send/endpoint.h"

#include "config/http_settings.h"
#include "config/setting_types.h"
#include "http/url.h"
#include "line/parse.h"
#include "send/protocol/protocol.h"

static const char *const ORDER_NAMES[] = {
    [ORDER_NEWEST] = "newest", [ORDER_OLDEST] = "oldest", NULL};
static const char *const COMPRESSION_NAMES[] = {
    [COMPRESSION_GZIP] = "gzip", [COMPRESSION_NONE] = "none", NULL};

static const struct setting SETTINGS[] = {
    {SETTING(endpoint, rollup_url, URL_TYPE)},
    {SETTING_IN(endpoint, selector, measurements, LIST_TYPE)},
    {SETTING(endpoint, protocol, CHOICE_TYPE), "auto", .words = PROTOCOL_NAMES},
    {SETTING_IN(endpoint, selector, exclude_measurements, LIST_TYPE)},
    {SETTING(endpoint, filters, LIST_TYPE)},
    {SETTING(endpoint, order, CHOICE_TYPE), "newest", .words = ORDER_NAMES},
    {SETTING(endpoint, compression, CHOICE_TYPE), "gzip", .words = COMPRESSION_NAMES},
    {0},
};

struct settings endpoint_settings(struct endpoint *endpoint)
{
    return (struct settings){{{HTTP_SETTINGS, &endpoint->target}, {SETTINGS, endpoint}}};
}

struct endpoint *endpoint_new(const char *name)
{
    struct endpoint *endpoint = xcalloc(1, sizeof *endpoint);
    const struct settings settings = endpoint_settings(endpoint);

    endpoint->name = xstrdup(name);
    settings_init(&settings);
    return endpoint;
}

void endpoint_free(struct endpoint *endpoint)
{
    const struct settings settings = endpoint_settings(endpoint);

    settings_free(&settings);
    free(endpoint->filter_list.items);
    free(endpoint->name);
    free(endpoint);
}

bool endpoint_resolve(struct endpoint *endpoint, struct error *error)
{
    return http_settings_check(&endpoint->target, error) && protocol_resolve(endpoint, error);
}

bool endpoint_takes(const struct endpoint *endpoint, enum stream stream)
{
    return stream == STREAM_POINTS || endpoint->rollup_url != NULL;
}

char *endpoint_url(const struct endpoint *endpoint, enum stream stream)
{
    return url_with_credentials(stream == STREAM_ROLLUPS ? endpoint->rollup_url
                                                         : endpoint->target.url,
                                endpoint->target.url);
}

bool endpoint_filters(const struct endpoint *endpoint)
{
    return series_selector_is_set(&endpoint->selector) || endpoint->filter_list.count > 0;
}

struct line_filter *endpoint_line_filter(const struct endpoint *endpoint, enum stream stream,
                                         struct status_slot *status)
{
    return line_filter_new(&(struct line_filter_options){
        .filters = &endpoint->filter_list, .rollups = stream == STREAM_ROLLUPS, .status = status});
}

/* Removes the unwanted measurements from `start` on. Returns how many lines are left there. */
static size_t select_measurements(const struct endpoint *endpoint, struct buf *text, size_t start)
{
    struct span rest = span_after(buf_span(text), start);
    struct buf escaped = {0}; /* the measurement that `wanted` is about */
    bool wanted = true;
    size_t points = 0;

    text->length = start;
    for (struct span line; line_next(&rest, &line);) {
        const struct span measurement = line_measurement(line);
        if (!span_equal(measurement, buf_span(&escaped))) {
            escaped.length = 0;
            buf_add_span(&escaped, measurement);
            wanted = series_selector_takes(&endpoint->selector, measurement);
        }
        if (wanted) {
            memmove(text->data + text->length, line.data, line.length);
            text->length += line.length;
            points++;
        }
    }
    buf_free(&escaped);
    return points;
}

size_t endpoint_filter_lines(const struct endpoint *endpoint, struct line_filter *filter,
                             struct buf *text, size_t start, struct buf *originals)
{
    size_t points = select_measurements(endpoint, text, start);
    struct buf filtered = {0};

    if (filter == NULL)
        return points;
    points = line_filter_apply(filter, span_after(buf_span(text), start), &filtered, originals);
    text->length = start;
    buf_add_span(text, buf_span(&filtered));
    buf_free(&filtered);
    return points;
}
