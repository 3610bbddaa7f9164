#include "ceph/rados_names.h"

#include "base/clock.h"
#include "base/json_read.h"
#include "base/subprocess.h"
#include "ceph/admin_socket.h"
#include "ceph/op_parse.h"

#define LOOKUP_DEADLINE (10 * SECOND)
#define OUTPUT_LIMIT (64 * MIB)
#define FILES_PREFIX "files/"

enum {
    RUNNING_LIMIT = 4,
    DIRECTORY_LIMIT = 4096, /* clients choose namespaces */
    LENGTH_BYTES = 4,       /* before a string that Ceph has encoded */
};

/* A catalog that one run of a program fills. */
struct name_listing {
    struct name_cache cache;
    struct names *names;
    struct strlist argv;
    struct subprocess *program;
    void (*read)(struct span output, struct name_cache *cache);
};

struct names {
    const struct ceph_settings *settings;
    struct name_listing *pools;
    struct map directories; /* listings, by pool and namespace */
    size_t running;
    struct buf key;
};

static void on_listed(const struct subprocess_result *result, void *owner)
{
    struct name_listing *listing = owner;
    char *problem = NULL;

    listing->program = NULL;
    listing->names->running--;
    if (result->ok)
        listing->read(result->output, &listing->cache);
    else
        problem = xformat("%s%s%.*s", result->failure.text, result->errors.length > 0 ? ": " : "",
                          SPAN_ARGS(result->errors));
    name_cache_fetched(&listing->cache, problem);
    free(problem);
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

/* As one word, so that a name that starts with a dash is no option. */
static void add_option(struct name_listing *listing, const char *option, struct span value)
{
    char *word = xformat("--%s=%.*s", option, SPAN_ARGS(value));

    strlist_add(&listing->argv, word);
    free(word);
}

static void add_words(struct name_listing *listing, const char *words)
{
    struct span word;

    for (struct span rest = span_of(words); span_next_word(&rest, &word);)
        strlist_add_span(&listing->argv, word);
}

static struct name_listing *new_listing(struct names *names, const char *program)
{
    struct name_listing *listing = xcalloc(1, sizeof *listing);

    listing->names = names;
    listing->cache.fetch = run_listing;
    strlist_add(&listing->argv, program);
    add_option(listing, "conf", span_of(names->settings->conf));
    if (names->settings->user != NULL)
        add_option(listing, "id", span_of(names->settings->user));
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

struct names *names_new(const struct ceph_settings *settings)
{
    struct names *names = xcalloc(1, sizeof *names);

    names->settings = settings;
    names->pools = new_listing(names, "ceph");
    names->pools->read = read_pools;
    add_words(names->pools, "osd pool ls detail --format=json");
    return names;
}

enum lookup names_pool(struct names *names, struct span pool, bool urgent, struct span *name)
{
    return name_cache_get(&names->pools->cache, pool, urgent, name);
}

enum lookup names_pool_has_files(struct names *names, struct span pool, bool urgent, bool *has)
{
    struct span answer = span_of("");

    names->key.length = 0;
    buf_format(&names->key, FILES_PREFIX "%.*s", SPAN_ARGS(pool));
    const enum lookup derived = names_pool(names, buf_span(&names->key), urgent, &answer);
    *has = span_is(answer, "yes");
    return derived;
}

/* "00000000  03 00 00 00 69 6d 67     |....img|" */
static void add_dumped_bytes(struct span line, struct buf *value)
{
    struct span word;
    uint64_t byte = 0;

    if (!span_next_word(&line, &word) || !op_parse_hex(word, &byte))
        return;
    while (span_next_word(&line, &word) && word.length == 2 && op_parse_hex(word, &byte))
        buf_add_char(value, (char)byte);
}

/* Each entry is its key, "value (N bytes) :", a hex dump and an empty line. */
void names_read_directory(struct span listing, struct name_cache *cache)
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
static struct name_listing *directory_of(struct names *names, struct span pool,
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
    listing->read = names_read_directory;
    add_option(listing, "pool", pool);
    add_option(listing, "namespace", namespace);
    add_words(listing, "listomapvals rbd_directory");
    map_put(&names->directories, buf_span(&names->key), listing);
    return listing;
}

enum lookup names_image(struct names *names, struct span pool, struct span namespace,
                        struct span image, bool urgent, struct span *name)
{
    struct span pool_name;
    const enum lookup derived = names_pool(names, pool, urgent, &pool_name);

    if (derived != LOOKUP_FOUND)
        return derived;
    struct name_listing *directory = directory_of(names, pool_name, namespace);
    return directory != NULL ? name_cache_get(&directory->cache, image, urgent, name) : LOOKUP_NONE;
}

static bool find_problem(struct span key, void *value, void *context)
{
    const struct name_listing *listing = value;
    const char **problem = context;

    (void)key;
    if (*problem == NULL)
        *problem = listing->cache.problem;
    return true;
}

void names_report(struct names *names, struct strlist *notes)
{
    const char *problem = names->pools->cache.problem;

    map_filter(&names->directories, find_problem, (void *)&problem);
    if (problem == NULL)
        return;
    char *note = xformat("pools or images go by id, and no name matches them: check conf and user "
                         "in [ceph], because %s",
                         problem);
    strlist_add(notes, note);
    free(note);
}

void names_free(struct names *names)
{
    if (names == NULL)
        return;
    free_listing(names->pools);
    map_free(&names->directories, free_listing);
    buf_free(&names->key);
    free(names);
}
