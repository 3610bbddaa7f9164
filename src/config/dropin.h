/* A settings file and its drop-ins. */
#pragma once

#include "base/io/file.h"
#include "config/tolerance.h"

#define SETTINGS_FILE_LIMIT (4 * MIB)

/* Reads one file's text, which has no BOM and no NUL. */
typedef bool dropin_reader(const char *path, struct span text, void *context, struct error *error);

/*
 * Calls `read` for `path`, then for each *.conf in `directory` in sorted order, leaving
 * out hidden names. The directory may be absent, and so may `path` unless it is `required`.
 */
bool dropin_read_all(const char *path, const char *directory, bool required, dropin_reader *read,
                     void *context, struct error *error);

/* The same, but skips a bad drop-in if `tolerance` allows it. `path` itself must be readable. */
bool dropin_read_tolerantly(const char *path, const char *directory, bool required,
                            dropin_reader *read, void *context, struct tolerance *tolerance,
                            struct error *error);
