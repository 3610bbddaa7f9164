/* Text for people: made safe to show, and the durations and sizes that they read and write. */
#pragma once

#include "base/buf.h"

/* A short text by value, so that it can stand in a printf argument as `text_size(n).text`. */
struct short_text {
    char text[48];
};

/* Whether all of `text` is valid UTF-8. */
bool text_is_utf8(struct span text);

/* `text` without the start of a character in which it ends, as when it was cut at a size. */
struct span text_whole_characters(struct span text);

/*
 * Appends `text` with control characters and bad UTF-8 escaped as \xNN. This is for names that go
 * to a database, so what it escapes must stay the same from one release to the next.
 */
void text_add_storable(struct buf *out, struct span text);

/* The same for showing. It also escapes characters that are invisible, or that reorder the text. */
void text_add_printable(struct buf *out, struct span text);

/* The same as a string that the caller frees. */
char *text_printable(const char *text);

/* How many of a terminal's columns printable `text` takes. */
size_t text_width(struct span text);

/* The longest start of it that takes at most `max` columns, and how many it takes. */
struct span text_head(struct span text, size_t max, size_t *width);

/* Copies `text` to `out` as a C string. If `size` is too small for it, the copy ends in "...". */
void text_copy_truncated(char *out, size_t size, struct span text);

/* Reads "250ms", "1.5 h" or "1h30m" as nanoseconds. Only zero needs no unit. */
bool text_to_duration(struct span text, int64_t *duration);

/* Reads "4096", "64KiB", "8G" (both binary) or "1.5 MB" (decimal) as bytes. */
bool text_to_size(struct span text, int64_t *size);

/* Exactly, in the largest unit that divides it: what text_to_duration and text_to_size read. */
struct short_text text_duration(int64_t duration);
struct short_text text_size(int64_t size);

/* Rounded for reading: "3h 12m", "1.4 MiB". */
struct short_text text_approx_duration(int64_t duration);
struct short_text text_approx_size(uint64_t size);

/* A wall time in nanoseconds as "2026-03-01T12:00:00Z". */
struct short_text text_time(int64_t wall);

/*
 * Whether a shell pattern matches, as it does wherever a user selects something by name. A `*` also
 * crosses `/`. A backslash is no escape, because systemd's unit names are full of them.
 */
bool text_matches(const char *pattern, const char *text);
