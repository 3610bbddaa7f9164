#include "ceph/name_cache.h"

#include "base/clock.h"

/* A name is used while it is looked up again, which catches up with renames. */
#define FRESH_FOR MINUTE
#define REST_AFTER_SUCCESS (250 * MILLISECOND)
#define REST_AFTER_FAILURE (30 * SECOND)
#define ENTRY_LIMIT ((size_t)100000)

struct name {
    char *text;          /* NULL if it has none */
    int64_t fresh_until; /* monotonic time; 0 until the first look-up is over */
    bool requested;
};

static void free_name(void *value)
{
    struct name *name = value;

    free(name->text);
    free(name);
}

static struct name *meet(struct name_cache *cache, struct span key)
{
    struct name *name = map_get(&cache->entries, key);

    if (name != NULL)
        return name;
    if (cache->entries.count == ENTRY_LIMIT) {
        map_free(&cache->entries, free_name);
        strlist_free(&cache->wanted);
    }
    name = xcalloc(1, sizeof *name);
    map_put(&cache->entries, key, name);
    return name;
}

static void start_fetch(struct name_cache *cache)
{
    cache->asked = cache->wanted;
    cache->wanted = (struct strlist){0};
    if (cache->fetch(cache))
        return;
    cache->wanted = cache->asked;
    cache->asked = (struct strlist){0};
}

enum lookup name_cache_get(struct name_cache *cache, struct span key, bool urgent,
                           struct span *name)
{
    struct name *entry = meet(cache, key);
    const int64_t now = clock_mono();

    if (entry->fresh_until <= now && !entry->requested) {
        entry->requested = true;
        strlist_add_span(&cache->wanted, key);
    }
    if (cache->wanted.count > 0 && cache->asked.count == 0 && now >= cache->rest_until)
        start_fetch(cache);
    if (entry->text != NULL) {
        *name = span_of(entry->text);
        return LOOKUP_FOUND;
    }
    /* Nobody waits for what has just failed. */
    return entry->fresh_until == 0 && cache->problem == NULL && !urgent ? LOOKUP_PENDING
                                                                        : LOOKUP_NONE;
}

void name_cache_put(struct name_cache *cache, struct span key, struct span name)
{
    struct name *entry = meet(cache, key);

    free(entry->text);
    entry->text = xstrndup(name.data, name.length);
    entry->fresh_until = clock_mono() + FRESH_FOR;
}

void name_cache_fetched(struct name_cache *cache, const char *problem)
{
    const int64_t now = clock_mono();

    cache->rest_until = now + (problem != NULL ? REST_AFTER_FAILURE : REST_AFTER_SUCCESS);
    for (size_t i = 0; i < cache->asked.count; i++) {
        struct name *entry = meet(cache, span_of(cache->asked.items[i]));
        entry->requested = false;
        entry->fresh_until = problem != NULL ? cache->rest_until : now + FRESH_FOR;
    }
    strlist_free(&cache->asked);
    free(cache->problem);
    cache->problem = problem != NULL ? xstrdup(problem) : NULL;
}

void name_cache_free(struct name_cache *cache)
{
    map_free(&cache->entries, free_name);
    strlist_free(&cache->asked);
    strlist_free(&cache->wanted);
    free(cache->problem);
}
