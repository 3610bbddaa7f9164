/* Reading a point in time, as people and Ceph write it. */
#pragma once

#include "base/span.h"

/*
 * Reads "2026-03-01T12:00[:00[.5]]" (a blank may stand for the T) or "12:00[:00]" as wall time.
 * It is local time unless "Z" or an offset follows. A time of day is the next one after `now`.
 */
bool moment_parse(const char *text, int64_t now, int64_t *wall);
