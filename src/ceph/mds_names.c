#include "ceph/mds_names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/json_read.h"
#include "base/text.h"

static void on_inode(json_t *reply, const struct error *error, void *owner);

static void ask_for_inode(struct mds_names *names)
{
    int64_t inode = 0;

    span_to_i64(span_of(names->top_dirs.asked.items[names->next_inode]), &inode);
    names->inode_call = asok_start(
        names->socket, json_pack("{sssI}", "prefix", "dump inode", "number", (json_int_t)inode),
        (struct asok_callbacks){NULL, on_inode, names});
}

/* An inode that has left the cache gets no path, and a deleted one's starts with "~mds". */
static void on_inode(json_t *reply, const struct error *error, void *owner)
{
    struct mds_names *names = owner;
    struct catalog *catalog = &names->top_dirs;
    const char *path = jsonread_string(reply, "path");

    names->inode_call = NULL;
    if (path != NULL && path[0] == '/')
        catalog_put(catalog, span_of(catalog->asked.items[names->next_inode]),
                    (struct span){path + 1, strcspn(path + 1, "/")});
    /* Some releases answer an unknown inode with an error's text. */
    if (error != NULL && error->code != EBADMSG)
        catalog_fetched(catalog, error->text);
    else if (++names->next_inode == catalog->asked.count)
        catalog_fetched(catalog, NULL);
    else
        ask_for_inode(names);
}

static bool fetch_inodes(struct catalog *catalog)
{
    struct mds_names *names = CONTAINER_OF(catalog, struct mds_names, top_dirs);

    names->next_inode = 0;
    ask_for_inode(names);
    return true;
}

static void put_session(struct catalog *catalog, const json_t *session)
{
    const json_t *address = json_object_get(json_object_get(session, "entity"), "addr");
    const char *host = jsonread_string(address, "addr");

    if (host == NULL)
        return;
    char *key = xformat("%s/%" JSON_INTEGER_FORMAT, host,
                        json_integer_value(json_object_get(address, "nonce")));
    char *name =
        xformat("client.%" JSON_INTEGER_FORMAT, json_integer_value(json_object_get(session, "id")));
    catalog_put(catalog, span_of(key), span_of(name));
    free(name);
    free(key);
}

static void on_sessions(json_t *reply, const struct error *error, void *owner)
{
    struct mds_names *names = owner;

    names->session_call = NULL;
    for (size_t i = 0; i < json_array_size(reply); i++)
        put_session(&names->clients, json_array_get(reply, i));
    catalog_fetched(&names->clients, error != NULL ? error->text : NULL);
}

static bool fetch_sessions(struct catalog *catalog)
{
    struct mds_names *names = CONTAINER_OF(catalog, struct mds_names, clients);

    names->session_call = asok_start(names->socket, json_pack("{ss}", "prefix", "session ls"),
                                     (struct asok_callbacks){NULL, on_sessions, names});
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

enum derived mds_names_top_dir(struct mds_names *names, uint64_t inode, bool urgent,
                               struct span *name)
{
    struct phrase key;

    snprintf(key.text, sizeof key.text, "%" PRIu64, inode);
    return catalog_get(&names->top_dirs, span_of(key.text), urgent, name);
}

enum derived mds_names_client(struct mds_names *names, struct span address, bool urgent,
                              struct span *name)
{
    return catalog_get(&names->clients, address, urgent, name);
}

void mds_names_free(struct mds_names *names)
{
    asok_cancel(names->inode_call);
    asok_cancel(names->session_call);
    catalog_free(&names->top_dirs);
    catalog_free(&names->clients);
}
