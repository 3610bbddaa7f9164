/*
 * A cache of names that are looked up in the background. It has no timer: whoever is told to come
 * back later asks again, and that starts the next look-up when one is allowed.
 */
#pragma once

#include "base/map.h"
#include "base/strlist.h"
#include "probe/engine/event.h"

/* Set `fetch` in a zeroed one. */
struct catalog {
    /* Starts to look up `asked`, and later calls catalog_fetched. False if it cannot just now. */
    bool (*fetch)(struct catalog *catalog);
    struct strlist asked; /* the keys of the look-up that is under way */
    char *problem;        /* why the last one failed, or NULL */

    struct map entries;
    struct strlist wanted; /* the keys for the next one */
    int64_t rest_until;    /* monotonic time before which none starts */
};

/*
 * Finds a key's name, valid until the next call. DERIVED_NONE means that it has none or that the
 * look-up failed, and takes the place of DERIVED_LATER if it is `urgent`.
 */
enum derived catalog_get(struct catalog *catalog, struct span key, bool urgent, struct span *name);

/* Stores a name, asked for or not. */
void catalog_put(struct catalog *catalog, struct span key, struct span name);

/* Ends a look-up, with NULL or with why it failed. */
void catalog_fetched(struct catalog *catalog, const char *problem);

void catalog_free(struct catalog *catalog);
