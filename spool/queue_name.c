#include "spool/queue_name.h"

#include <ctype.h>

#define ROLLUP_SUFFIX "@rollup"

bool queue_endpoint_is_valid(struct span endpoint)
{
    for (size_t i = 0; i < endpoint.length; i++) {
        const char byte = endpoint.data[i];
        if (!isalnum((unsigned char)byte) && byte != '_' && byte != '-' && (byte != '.' || i == 0))
            return false;
    }
    return endpoint.length > 0 && endpoint.length <= ENDPOINT_NAME_LIMIT;
}

char *queue_name(const char *endpoint, enum stream stream)
{
    return xformat("%s%s", endpoint, stream == STREAM_ROLLUPS ? ROLLUP_SUFFIX : "");
}

bool queue_name_is_valid(const char *queue)
{
    return queue_endpoint_is_valid(queue_endpoint(queue));
}

enum stream queue_stream(const char *queue)
{
    return queue_endpoint(queue).length < strlen(queue) ? STREAM_ROLLUPS : STREAM_POINTS;
}

struct span queue_endpoint(const char *queue)
{
    struct span endpoint = span_of(queue);

    span_strip_suffix(&endpoint, ROLLUP_SUFFIX);
    return endpoint;
}
