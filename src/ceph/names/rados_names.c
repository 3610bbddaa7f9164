#include "ceph/names/rados_names.h"

#include "base/clock.h"
#include "base/codec/json_read.h"
#include "base/process/subprocess.h"
#include "ceph/admin_socket.h"
#include "ceph/command.h"

#define LOOKUP_DEADLINE (10 * SECOND)
#define OUTPUT_LIMIT (64 * MIB)
#define FILES_PREFIX "files/"

enum {
    RUNNING_LIMIT = 4,
    DIRECTORY_LIMIT = 4096, /* clients choose namespaces */
    LENGTH_BYTES = 4,       /* before a string that Ceph has encoded */
};

/* A name cache that one run of a program fills. */
struct name_listing {
    struct name_cache cache;
    struct rados_names *names;
    struct strlist argv;
    struct subprocess *program;
    void (*read)(struct span output, struct name_cache *cache);
};

struct rados_names {
    const struct ceph_settings *settings;
    struct name_listing *pools;
    struct map directories; /* listings, by pool and namespace */
    size_t running;
    struct buf key;
};

static void on_listed(const struct subprocess_result *result, void *owner)
{
    struct name_listing *listing = owner;
    struct error error;

    listing->program = NULL;
    listing->names->running--;
    if (result->ok)
        listing->read(result->output, &listing->cache);
    else
        subprocess_describe(result, &error);
    name_cache_fetched(&listing->cache, result->ok ? NULL : error.text);
}

static bool run_listing(struct name_cache *cache)
{
    struct name_listing *listing = CONTAINER_OF(cache, struct name_listing, cache);

    if (listing->names->running == RUNNING_LIMIT)
        return false;
    listing->names->running++;
    listing->program = subprocess_start(&(struct subprocess_options){
        .argv = listing->argv.items,
        .deadline = LOOKUP_DEADLINE,
        .output_limit = OUTPUT_LIMIT,
        .on_done = on_listed,
        .owner = listing,
    });
    return true;
}

static struct name_listing *new_listing(struct rados_names *names, const char *program)
{
    struct name_listing *listing = xcalloc(1, sizeof *listing);

    listing->names = names;
    listing->cache.fetch = run_listing;
    ceph_command_begin(&listing->argv, program, names->settings);
    return listing;
}

static void free_listing(void *value)
{
    struct name_listing *listing = value;

    subprocess_cancel(listing->program);
    name_cache_free(&listing->cache);
    strlist_free(&listing->argv);
    free(listing);
}

static void read_pools(struct span output, struct name_cache *cache)
{
    json_t *pools = asok_parse(output);

    for (size_t i = 0; i < json_array_size(pools); i++) {
        const json_t *pool = json_array_get(pools, i);
        const json_t *id = json_object_get(pool, "pool_id");
        const char *name = json_get_string(pool, "pool_name");
        const json_t *use =
            json_object_get(json_object_get(pool, "application_metadata"), "cephfs");
        if (!json_is_integer(id) || name == NULL)
            continue;
        char *key = xformat(FILES_PREFIX "%" JSON_INTEGER_FORMAT, json_integer_value(id));
        const bool has_files = use != NULL && json_object_get(use, "metadata") == NULL;
        name_cache_put(cache, span_of(key + strlen(FILES_PREFIX)), span_of(name));
        name_cache_put(cache, span_of(key), span_of(has_files ? "yes" : "no"));
        free(key);
    }
    json_decref(pools);
}

struct rados_names *rados_names_new(const struct ceph_settings *settings)
{
    struct rados_names *names = xcalloc(1, sizeof *names);

    names->settings = settings;
    names->pools = new_listing(names, "ceph");
    names->pools->read = read_pools;
    ceph_command_add_words(&names->pools->argv, "osd pool ls detail --format=json");
    return names;
}

enum lookup rados_names_pool(struct rados_names *names, struct span pool, bool urgent,
                             struct span *name)
{
    return name_cache_get(&names->pools->cache, pool, urgent, name);
}

enum lookup rados_names_pool_has_files(struct rados_names *names, struct span pool, bool urgent,
                                       bool *has)
{
    struct span answer = span_of("");

    names->key.length = 0;
    buf_format(&names->key, FILES_PREFIX "%.*s", SPAN_ARGS(pool));
    const enum lookup found = rados_names_pool(names, buf_span(&names->key), urgent, &answer);
    *has = span_is(answer, "yes");
    return found;
}

/* "00000000  03 00 00 00 69 6d 67     |....img|" */
static void add_dumped_bytes(struct span line, struct buf *value)
{
    struct span word;
    uint64_t byte = 0;

    if (!span_next_word(&line, &word) || !span_to_hex(word, &byte))
        return;
    while (span_next_word(&line, &word) && word.length == 2 && span_to_hex(word, &byte))
        buf_add_char(value, (char)byte);
}

/* Each entry is its key, "value (N bytes) :", a hex dump and an empty line. */
void rados_names_parse_directory(struct span listing, struct name_cache *cache)
{
    struct buf value = {0};
    struct span key;
    struct span line;

    while (span_next(&listing, '\n', &key)) {
        value.length = 0;
        while (key.length > 0 && span_next(&listing, '\n', &line) && line.length > 0)
            add_dumped_bytes(line, &value);
        if (span_strip_prefix(&key, "id_") && value.length > LENGTH_BYTES)
            name_cache_put(cache, key, span_after(buf_span(&value), LENGTH_BYTES));
    }
    buf_free(&value);
}

/* `rbd ls --long` has the ids too, but opens every image, which would show as load on each. */
static struct name_listing *directory_of(struct rados_names *names, struct span pool,
                                         struct span namespace)
{
    names->key.length = 0;
    buf_add_span(&names->key, pool);
    buf_add_char(&names->key, '\0');
    buf_add_span(&names->key, namespace);
    struct name_listing *listing = map_get(&names->directories, buf_span(&names->key));
    if (listing != NULL || names->directories.count == DIRECTORY_LIMIT)
        return listing;
    listing = new_listing(names, "rados");
    listing->read = rados_names_parse_directory;
    ceph_command_add_option(&listing->argv, "pool", pool);
    ceph_command_add_option(&listing->argv, "namespace", namespace);
    ceph_command_add_words(&listing->argv, "listomapvals rbd_directory");
    map_put(&names->directories, buf_span(&names->key), listing);
    return listing;
}

enum lookup rados_names_image(struct rados_names *names, struct span pool, struct span namespace,
                              struct span image, bool urgent, struct span *name)
{
    struct span pool_name;
    const enum lookup found = rados_names_pool(names, pool, urgent, &pool_name);

    if (found != LOOKUP_FOUND)
        return found;
    struct name_listing *directory = directory_of(names, pool_name, namespace);
    return directory != NULL ? name_cache_get(&directory->cache, image, urgent, name) : LOOKUP_NONE;
}

static bool find_error(struct span key, void *value, void *context)
{
    const struct name_listing *listing = value;
    const char **message = context;

    (void)key;
    if (*message == NULL)
        *message = listing->cache.last_error;
    return true;
}

void rados_names_report(struct rados_names *names, struct strlist *notes)
{
    const char *message = names->pools->cache.last_error;

    map_filter(&names->directories, find_error, (void *)&message);
    if (message != NULL)
        strlist_format(notes,
                       "pools or images are shown by id, because their names cannot be looked up; "
                       "check conf and user in [ceph]: %s",
                       message);
}

void rados_names_free(struct rados_names *names)
{
    if (names == NULL)
        return;
    free_listing(names->pools);
    map_free(&names->directories, free_listing);
    buf_free(&names->key);
    free(names);
}
