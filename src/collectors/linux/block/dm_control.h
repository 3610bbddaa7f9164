/* The ioctls of /dev/mapper/control that list devices and read their status. */
#pragma once

#include "base/containers/strlist.h"
#include "base/error.h"
#include "base/io/blocking_call.h"

/* A request for one device's status. It can block, as when a thin pool's metadata drive hangs. */
struct dm_request;

/* Appends the names of all devices. */
bool dm_list_devices(int control, struct strlist *names, struct error *error);

/* Sends the request as the job of `call`. False if there can be no more threads. */
bool dm_request_start(struct blocking_call *call, int control, const char *name);

/*
 * The type and status text of the device's first target, from a request that has returned. They
 * are valid until it is freed. False if the device has gone, or has no table.
 */
bool dm_request_reply(const struct dm_request *request, struct span *target, struct span *text);
