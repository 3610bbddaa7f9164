#include "ceph/names/name_cache.h"

#include "base/clock.h"

/* An expired name is still used while it is looked up again. That is how renames are noticed. */
#define TIME_TO_LIVE MINUTE
#define DELAY_AFTER_SUCCESS (250 * MILLISECOND)
#define DELAY_AFTER_FAILURE (30 * SECOND)
#define ENTRY_LIMIT ((size_t)100000)

struct name {
    char *text;      /* NULL if it has none */
    int64_t expires; /* monotonic time; 0 until the first lookup is over */
    bool requested;
};

static void free_name(void *value)
{
    struct name *name = value;

    free(name->text);
    free(name);
}

static struct name *get_entry(struct name_cache *cache, struct span key)
{
    struct name *name = map_get(&cache->entries, key);

    if (name != NULL)
        return name;
    if (cache->entries.count == ENTRY_LIMIT) {
        map_free(&cache->entries, free_name);
        strlist_free(&cache->queued);
    }
    name = xcalloc(1, sizeof *name);
    map_put(&cache->entries, key, name);
    return name;
}

static void start_fetch(struct name_cache *cache)
{
    cache->fetching = cache->queued;
    cache->queued = (struct strlist){0};
    if (cache->fetch(cache))
        return;
    cache->queued = cache->fetching;
    cache->fetching = (struct strlist){0};
}

enum lookup name_cache_get(struct name_cache *cache, struct span key, bool urgent,
                           struct span *name)
{
    struct name *entry = get_entry(cache, key);
    const int64_t now = clock_mono();

    if (entry->expires <= now && !entry->requested) {
        entry->requested = true;
        strlist_add_span(&cache->queued, key);
    }
    if (cache->queued.count > 0 && cache->fetching.count == 0 && now >= cache->next_fetch)
        start_fetch(cache);
    if (entry->text != NULL) {
        *name = span_of(entry->text);
        return LOOKUP_FOUND;
    }
    /* After a failure, callers are not made to wait for the next attempt. */
    return entry->expires == 0 && cache->last_error == NULL && !urgent ? LOOKUP_PENDING
                                                                       : LOOKUP_NONE;
}

void name_cache_put(struct name_cache *cache, struct span key, struct span name)
{
    struct name *entry = get_entry(cache, key);

    free(entry->text);
    entry->text = xstrndup(name.data, name.length);
    entry->expires = clock_mono() + TIME_TO_LIVE;
}

void name_cache_fetched(struct name_cache *cache, const char *last_error)
{
    const int64_t now = clock_mono();

    cache->next_fetch = now + (last_error != NULL ? DELAY_AFTER_FAILURE : DELAY_AFTER_SUCCESS);
    for (size_t i = 0; i < cache->fetching.count; i++) {
        struct name *entry = get_entry(cache, span_of(cache->fetching.items[i]));
        entry->requested = false;
        entry->expires = last_error != NULL ? cache->next_fetch : now + TIME_TO_LIVE;
    }
    strlist_free(&cache->fetching);
    free(cache->last_error);
    cache->last_error = last_error != NULL ? xstrdup(last_error) : NULL;
}

void name_cache_free(struct name_cache *cache)
{
    map_free(&cache->entries, free_name);
    strlist_free(&cache->fetching);
    strlist_free(&cache->queued);
    free(cache->last_error);
}
