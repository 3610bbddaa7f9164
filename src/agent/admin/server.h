/*
 * The admin socket. A client sends one line of JSON, {"command": NAME, ...}, and gets one object
 * back, which has "error" if the request failed. Only root and the agent's user may ask.
 */
#pragma once

#include <jansson.h>
#include <poll.h>

#include "base/buf.h"
#include "spool/spool.h"

enum {
    ADMIN_CLIENT_LIMIT = 16, /* more wait their turn */
    ADMIN_POLL_COUNT = ADMIN_CLIENT_LIMIT + 1,
};

/* Returns a new reference to the reply, or NULL with `error` set. */
typedef json_t *admin_handler(const json_t *request, void *owner, struct error *error);

struct admin;

/* Listens at `path`, as the owner of `spool`. NULL on failure. */
struct admin *admin_listen(const char *path, const struct spool *spool, admin_handler *handler,
                           void *owner, struct error *error);

/* Whether the socket is still there for clients to find. */
bool admin_is_reachable(const struct admin *admin);

/* Fills in what to wait for, and then acts on what poll found. Neither ever blocks. */
void admin_prepare(const struct admin *admin, struct pollfd polls[ADMIN_POLL_COUNT]);
void admin_serve(struct admin *admin, const struct pollfd polls[ADMIN_POLL_COUNT]);

/* Removes the socket's file, which can block on the disk. */
void admin_unlink(const struct admin *admin);

/* Stops listening. NULL is allowed. */
void admin_close(struct admin *admin);
