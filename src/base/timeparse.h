/* Reading a point in time, as people, Ceph and ONTAP write it. */
#pragma once

#include "base/span.h"

/*
 * Reads "2026-03-01T12:00[:00[.5]]" (a space may stand for the T) or "12:00[:00]" as wall time.
 * It is local time unless "Z", "UTC" or an offset follows. The local zone's name, such as "CEST",
 * may follow too. A time of day is the next one after `now`.
 */
bool timeparse_time(const char *text, int64_t now, int64_t *wall);

/*
 * Reads a date with an optional time, in the same forms. If no "Z" or offset follows, it is taken
 * to have `default_zone`, or is refused if that is NULL.
 */
bool timeparse_date(const char *text, const char *default_zone, int64_t *wall);
