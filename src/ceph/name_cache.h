/*
 * A cache of names that are looked up in the background. It has no timer: whoever is told to come
 * back later asks again, and that starts the next look-up when one is allowed.
 */
#pragma once

#include "base/lookup.h"
#include "base/map.h"
#include "base/strlist.h"

/* Set `fetch` in a zeroed one. */
struct name_cache {
    /* Starts to look up `asked`, and later calls name_cache_fetched. False if it cannot just now.
     */
    bool (*fetch)(struct name_cache *cache);
    struct strlist asked; /* the keys of the look-up that is under way */
    char *problem;        /* why the last one failed, or NULL */

    struct map entries;
    struct strlist wanted; /* the keys for the next one */
    int64_t rest_until;    /* monotonic time before which none starts */
};

/*
 * Finds a key's name, valid until the next call. LOOKUP_NONE means that it has none or that the
 * look-up failed, and takes the place of LOOKUP_PENDING if it is `urgent`.
 */
enum lookup name_cache_get(struct name_cache *cache, struct span key, bool urgent,
                           struct span *name);

/* Stores a name, asked for or not. */
void name_cache_put(struct name_cache *cache, struct span key, struct span name);

/* Ends a look-up, with NULL or with why it failed. */
void name_cache_fetched(struct name_cache *cache, const char *problem);

void name_cache_free(struct name_cache *cache);
