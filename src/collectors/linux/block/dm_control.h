/* The ioctls of /dev/mapper/control that list devices and read their status. */
#pragma once

#include "base/containers/strlist.h"
#include "base/error.h"
#include "base/lookup.h"

/* A request for one device's status. It can block, as when a thin pool's metadata drive hangs. */
struct dm_request;

/* Appends the names of all devices. */
bool dm_list_devices(int control, struct strlist *names, struct error *error);

/* Sends the request from a thread of its own. NULL if there can be no more threads. */
struct dm_request *dm_request_start(int control, const char *name);

/*
 * Waits for the reply, at most until monotonic time `deadline`. Gives the type and status text of
 * the device's first target, valid until the request is freed. LOOKUP_NONE if the device has gone,
 * or has no table.
 */
enum lookup dm_request_wait(const struct dm_request *request, int64_t deadline, struct span *target,
                            struct span *text);

/* NULL is allowed, and so is a request that is still blocked. */
void dm_request_free(struct dm_request *request);
