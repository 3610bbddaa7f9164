#include "base/backoff.h"

#include "base/mem.h"
#include "base/random.h"

enum {
    MOST_DOUBLINGS = 16
};

void backoff_fail(struct backoff *backoff, int64_t now, int64_t least)
{
    const int64_t full =
        MIN(BACKOFF_FIRST << MIN(backoff->failures, MOST_DOUBLINGS), BACKOFF_LONGEST);
    const int64_t jitter = (int64_t)(random_u64() % (uint64_t)(full / 2));

    backoff->failures++;
    backoff->until = now + MAX(full - jitter, least);
}
