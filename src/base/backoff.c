#include "base/backoff.h"

#include "base/mem.h"
#include "base/random.h"

enum {
    MAX_DOUBLINGS = 16
};

void backoff_fail_with(struct backoff *backoff, int64_t now, int64_t min, uint64_t random)
{
    const int64_t full = MIN(BACKOFF_FIRST << MIN(backoff->failures, MAX_DOUBLINGS), BACKOFF_MAX);
    const int64_t jitter = (int64_t)(random % (uint64_t)(full / 2));

    backoff->failures++;
    backoff->until = now + MAX(full - jitter, min);
}

void backoff_fail(struct backoff *backoff, int64_t now, int64_t min)
{
    backoff_fail_with(backoff, now, min, random_u64());
}
