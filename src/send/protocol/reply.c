#include "send/protocol/reply.h"

bool reply_read_failure(const struct http_reply *reply, struct verdict *verdict)
{
    const int status = reply->status;

    if (status == STATUS_REQUEST_TOO_LARGE)
        *verdict = (struct verdict){ACTION_SHRINK, QUEUE_REFUSING};
    else if (status == STATUS_TOO_MANY_REQUESTS)
        *verdict = (struct verdict){ACTION_THROTTLE, QUEUE_OVERLOADED};
    else if (status == STATUS_UNAVAILABLE)
        *verdict = (struct verdict){ACTION_YIELD, QUEUE_OVERLOADED};
    else if (reply->outcome == HTTP_UNREACHABLE)
        *verdict = (struct verdict){ACTION_WAIT, QUEUE_UNREACHABLE};
    else if (reply->outcome == HTTP_TIMED_OUT || reply->outcome == HTTP_BROKEN)
        *verdict = (struct verdict){ACTION_RETRY, QUEUE_UNREACHABLE};
    else if (status >= STATUS_SERVER_ERROR || status == STATUS_REQUEST_TIMEOUT)
        *verdict = (struct verdict){ACTION_RETRY, QUEUE_OVERLOADED};
    else
        return false;
    verdict->retry_after = reply->retry_after;
    return true;
}

struct span reply_own_words(struct span message)
{
    size_t length = 0;

    while (length < message.length && strchr("\"'`{<", message.data[length]) == NULL)
        length++;
    return (struct span){message.data, length};
}

bool reply_contains_any(struct span text, const char *const *phrases)
{
    while (*phrases != NULL && !span_contains(text, *phrases))
        phrases++;
    return *phrases != NULL;
}
