/* Ceph's admin socket: a JSON request and a NUL go in; a length and a body come back. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/strlist.h"

#define ASOK_BARRED "cannot look for admin sockets, which only root and Ceph's user may"

struct asok_call;

struct asok_callbacks {
    /* Optional. Gets the body piece by piece, however long it is. It must not cancel the call. */
    void (*on_data)(struct span piece, void *owner);
    /*
     * Called once, never before asok_start returns; the call is freed by then. `reply` is NULL
     * after a failure, after `on_data`, and for an empty body. `error` is NULL after a success;
     * its code is EBADMSG if the daemon refused the request.
     */
    void (*on_done)(json_t *reply, const struct error *error, void *owner);
    void *owner;
};

/* Appends the sockets that match shell `patterns`, each once however many paths lead to it. */
void asok_find(const struct strlist *patterns, struct strlist *paths);

/* Whether this process is kept out of a folder that `patterns` lead into. */
bool asok_is_barred(const struct strlist *patterns);

/* "osd.3" for "/run/ceph/ceph-osd.3.asok". The caller frees it. */
char *asok_daemon_name(const char *path);

/* Whether a failure means that no daemon is behind the socket. */
bool asok_is_gone(const struct error *error);

/* Starts a call on the loop. It takes over `request`, an object with a "prefix". */
struct asok_call *asok_start(const char *path, json_t *request, struct asok_callbacks callbacks);

/* Ends a call that is not done, with no callback. NULL is allowed. */
void asok_cancel(struct asok_call *call);

/* Makes a call and waits, for what must be done before going on. Gives a new reference, or NULL. */
json_t *asok_ask(const char *path, json_t *request, struct error *error);

/* Parses JSON from Ceph, which passes names on as they are: bytes that are not UTF-8 become "?". */
json_t *asok_parse(struct span text);
