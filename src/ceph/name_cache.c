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

static struct name *meet(struct catalog *catalog, struct span key)
{
    struct name *name = map_get(&catalog->entries, key);

    if (name != NULL)
        return name;
    if (catalog->entries.count == ENTRY_LIMIT) {
        map_free(&catalog->entries, free_name);
        strlist_free(&catalog->wanted);
    }
    name = xcalloc(1, sizeof *name);
    map_put(&catalog->entries, key, name);
    return name;
}

static void start_fetch(struct catalog *catalog)
{
    catalog->asked = catalog->wanted;
    catalog->wanted = (struct strlist){0};
    if (catalog->fetch(catalog))
        return;
    catalog->wanted = catalog->asked;
    catalog->asked = (struct strlist){0};
}

enum derived catalog_get(struct catalog *catalog, struct span key, bool urgent, struct span *name)
{
    struct name *entry = meet(catalog, key);
    const int64_t now = clock_mono();

    if (entry->fresh_until <= now && !entry->requested) {
        entry->requested = true;
        strlist_add_span(&catalog->wanted, key);
    }
    if (catalog->wanted.count > 0 && catalog->asked.count == 0 && now >= catalog->rest_until)
        start_fetch(catalog);
    if (entry->text != NULL) {
        *name = span_of(entry->text);
        return DERIVED;
    }
    /* Nobody waits for what has just failed. */
    return entry->fresh_until == 0 && catalog->problem == NULL && !urgent ? DERIVED_LATER
                                                                          : DERIVED_NONE;
}

void catalog_put(struct catalog *catalog, struct span key, struct span name)
{
    struct name *entry = meet(catalog, key);

    free(entry->text);
    entry->text = xstrndup(name.data, name.length);
    entry->fresh_until = clock_mono() + FRESH_FOR;
}

void catalog_fetched(struct catalog *catalog, const char *problem)
{
    const int64_t now = clock_mono();

    catalog->rest_until = now + (problem != NULL ? REST_AFTER_FAILURE : REST_AFTER_SUCCESS);
    for (size_t i = 0; i < catalog->asked.count; i++) {
        struct name *entry = meet(catalog, span_of(catalog->asked.items[i]));
        entry->requested = false;
        entry->fresh_until = problem != NULL ? catalog->rest_until : now + FRESH_FOR;
    }
    strlist_free(&catalog->asked);
    free(catalog->problem);
    catalog->problem = problem != NULL ? xstrdup(problem) : NULL;
}

void catalog_free(struct catalog *catalog)
{
    map_free(&catalog->entries, free_name);
    strlist_free(&catalog->asked);
    strlist_free(&catalog->wanted);
    free(catalog->problem);
}
