/*
 * A cache of names that are looked up in the background. It has no timer: a caller that gets
 * LOOKUP_PENDING asks again later, and that starts the next lookup once one is allowed.
 */
#pragma once

#include "base/containers/map.h"
#include "base/containers/strlist.h"
#include "base/lookup.h"

/* Set `fetch` in a zeroed one. */
struct name_cache {
    /* Starts to look up `fetching`, and later calls name_cache_fetched. False means not now. */
    bool (*fetch)(struct name_cache *cache);
    struct strlist fetching; /* the keys of the lookup that is under way */
    char *last_error;        /* why the last one failed, or NULL */

    struct map entries;
    struct strlist queued; /* the keys for the next one */
    int64_t next_fetch;    /* monotonic time before which none starts */
};

/*
 * Finds a key's name, valid until the next call. LOOKUP_NONE means that it has none or that the
 * lookup failed. An `urgent` caller cannot wait, and gets LOOKUP_NONE in place of LOOKUP_PENDING.
 */
enum lookup name_cache_get(struct name_cache *cache, struct span key, bool urgent,
                           struct span *name);

/* Stores a name, whether or not it was requested. */
void name_cache_put(struct name_cache *cache, struct span key, struct span name);

/* Ends a lookup, with NULL or with why it failed. */
void name_cache_fetched(struct name_cache *cache, const char *last_error);

void name_cache_free(struct name_cache *cache);
