#include "ceph/names/mds_names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/codec/json_read.h"
#include "base/text.h"

static void on_inode(json_t *reply, const struct error *error, void *owner);

static void ask_for_inode(struct mds_names *names)
{
    int64_t inode = 0;

    span_to_i64(span_of(names->top_dirs.fetching.items[names->next_inode]), &inode);
    names->inode_call = asok_start(
        names->socket, json_pack("{sssI}", "prefix", "dump inode", "number", (json_int_t)inode),
        (struct asok_options){on_inode, names});
}

/* An inode that has left the cache gets no path, and a deleted one's starts with "~mds". */
static void on_inode(json_t *reply, const struct error *error, void *owner)
{
    struct mds_names *names = owner;
    struct name_cache *cache = &names->top_dirs;
    const char *path = json_get_string(reply, "path");

    names->inode_call = NULL;
    if (path != NULL && path[0] == '/')
        name_cache_put(cache, span_of(cache->fetching.items[names->next_inode]),
                       (struct span){path + 1, strcspn(path + 1, "/")});
    /* Some releases answer an unknown inode with an error's text. */
    if (error != NULL && error->code != EBADMSG)
        name_cache_fetched(cache, error->text);
    else if (++names->next_inode == cache->fetching.count)
        name_cache_fetched(cache, NULL);
    else
        ask_for_inode(names);
}

static bool fetch_inodes(struct name_cache *cache)
{
    struct mds_names *names = CONTAINER_OF(cache, struct mds_names, top_dirs);

    names->next_inode = 0;
    ask_for_inode(names);
    return true;
}

/* Stored in both directions, since an address never looks like a client's name. */
static void put_session(struct name_cache *cache, const json_t *session)
{
    const json_t *address = json_object_get(json_object_get(session, "entity"), "addr");
    const char *host = json_get_string(address, "addr");

    if (host == NULL)
        return;
    char *key = xformat("%s/%" JSON_INTEGER_FORMAT, host,
                        json_integer_value(json_object_get(address, "nonce")));
    char *name =
        xformat("client.%" JSON_INTEGER_FORMAT, json_integer_value(json_object_get(session, "id")));
    name_cache_put(cache, span_of(key), span_of(name));
    name_cache_put(cache, span_of(name), span_of(key));
    free(name);
    free(key);
}

static void on_sessions(json_t *reply, const struct error *error, void *owner)
{
    struct mds_names *names = owner;

    names->session_call = NULL;
    for (size_t i = 0; i < json_array_size(reply); i++)
        put_session(&names->clients, json_array_get(reply, i));
    name_cache_fetched(&names->clients, error != NULL ? error->text : NULL);
}

static bool fetch_sessions(struct name_cache *cache)
{
    struct mds_names *names = CONTAINER_OF(cache, struct mds_names, clients);

    names->session_call = asok_start(names->socket, asok_command("session ls"),
                                     (struct asok_options){on_sessions, names});
    return true;
}

void mds_names_init(struct mds_names *names, const char *socket)
{
    *names = (struct mds_names){
        .socket = socket,
        .top_dirs.fetch = fetch_inodes,
        .clients.fetch = fetch_sessions,
    };
}

enum lookup mds_names_top_dir(struct mds_names *names, uint64_t inode, bool urgent,
                              struct span *name)
{
    struct short_text key;

    snprintf(key.text, sizeof key.text, "%" PRIu64, inode);
    return name_cache_get(&names->top_dirs, span_of(key.text), urgent, name);
}

enum lookup mds_names_session(struct mds_names *names, struct span key, bool urgent,
                              struct span *value)
{
    return name_cache_get(&names->clients, key, urgent, value);
}

void mds_names_free(struct mds_names *names)
{
    asok_cancel(names->inode_call);
    asok_cancel(names->session_call);
    name_cache_free(&names->top_dirs);
    name_cache_free(&names->clients);
}
